# ************************************************************
# Sequel Ace SQL dump
# Version 20080
#
# Host: 127.0.0.1 (MySQL 8.0.40)
# Database: shop
# ************************************************************

SET NAMES utf8mb4;
/*!40101 SET @OLD_SQL_MODE='NO_AUTO_VALUE_ON_ZERO', SQL_MODE='NO_AUTO_VALUE_ON_ZERO' */;

# Dump of table t
# ------------------------------------------------------------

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

LOCK TABLES `t` WRITE;
/*!40000 ALTER TABLE `t` DISABLE KEYS */;

INSERT INTO `t` (`id`, `words`, `bytes`, `bits`, `price`, `seen`)
VALUES
	(1, 'it\'s\té\n😀', X'00FF5C', b'100000101', -1.50, '2024-02-29 10:00:00'),
	(2,'NULL',X'',NULL,NULL,NULL);

/*!40000 ALTER TABLE `t` ENABLE KEYS */;
UNLOCK TABLES;

/*!40101 SET SQL_MODE=@OLD_SQL_MODE */;
