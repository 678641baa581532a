-- Adminer 4.8.1 MySQL 8.0.36 dump

SET NAMES utf8;
SET time_zone = '+00:00';
SET foreign_key_checks = 0;
SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO';

SET NAMES utf8mb4;

DROP TABLE IF EXISTS `t`;
CREATE TABLE `t` (
  `id` int NOT NULL,
  `words` varchar(40) DEFAULT NULL,
  `bytes` varbinary(8) DEFAULT NULL,
  `bits` bit(9) DEFAULT NULL,
  `price` decimal(6,2) DEFAULT NULL,
  `seen` datetime DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;

TRUNCATE `t`;
INSERT INTO `t` (`id`, `words`, `bytes`, `bits`, `price`, `seen`) VALUES
(1, 'it\'s\té\n😀', UNHEX('00FF5C'), CONV('100000101', 2, 10) + 0, -1.50, '2024-02-29 10:00:00'),
(2,	'NULL',	UNHEX(''),	NULL,	NULL,	NULL)
ON DUPLICATE KEY UPDATE `id` = VALUES(`id`), `words` = VALUES(`words`), `bytes` = VALUES(`bytes`), `bits` = VALUES(`bits`), `price` = VALUES(`price`), `seen` = VALUES(`seen`);

DELIMITER ;;

CREATE TRIGGER `t_bu` BEFORE UPDATE ON `t` FOR EACH ROW
BEGIN SET NEW.price = 1; END;;

DELIMITER ;

-- 2024-03-01 10:00:00
