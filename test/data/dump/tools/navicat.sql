/*
 Navicat Premium Data Transfer

 Source Server Type    : MySQL
 Source Schema         : shop
 File Encoding         : 65001
*/

SET NAMES utf8mb4;
SET FOREIGN_KEY_CHECKS = 0;

-- ----------------------------
-- Table structure for t
-- ----------------------------
DROP TABLE IF EXISTS `t`;
CREATE TABLE `t`  (
  `id` int NOT NULL,
  `words` varchar(40) CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci NULL DEFAULT NULL COMMENT '文字',
  `bytes` varbinary(8) NULL DEFAULT NULL,
  `bits` bit(9) NULL DEFAULT NULL,
  `price` decimal(6, 2) NULL DEFAULT NULL,
  `seen` datetime(0) NULL DEFAULT NULL,
  PRIMARY KEY (`id`) USING BTREE,
  INDEX `words`(`words` ASC) USING BTREE
) ENGINE = InnoDB CHARACTER SET = utf8mb4 COLLATE = utf8mb4_general_ci ROW_FORMAT = Dynamic;

BEGIN;
INSERT INTO `t` VALUES (1, 'it\'s\té\n😀', 0x00FF5C, b'100000101', '-1.50', '2024-02-29 10:00:00');
INSERT INTO `t` VALUES (2, 'NULL', '', NULL, NULL, NULL);
COMMIT;

delimiter ;;
CREATE TRIGGER `t_bu` BEFORE UPDATE ON `t` FOR EACH ROW BEGIN SET NEW.price = 1; END
;;
delimiter ;

SET FOREIGN_KEY_CHECKS = 1;
