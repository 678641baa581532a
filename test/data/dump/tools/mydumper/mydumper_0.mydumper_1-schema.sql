/*!40101 SET NAMES utf8mb4*/;
/*!40014 SET FOREIGN_KEY_CHECKS=0*/;
/*!40101 SET SQL_MODE='NO_AUTO_VALUE_ON_ZERO'*/;
/*!40103 SET TIME_ZONE='+00:00' */;
CREATE TABLE `t` (
  `id` int NOT NULL,
  `words` varchar(40) DEFAULT NULL,
  `bytes` varbinary(8) DEFAULT NULL,
  `bits` bit(9) DEFAULT NULL,
  `price` decimal(6,2) DEFAULT NULL,
  `seen` datetime DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;
