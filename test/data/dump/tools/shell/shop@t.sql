-- MySQLShell dump 2.0.1  Distrib Ver 8.4.3
--
-- Host: localhost    Database: shop    Table: t

/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE IF NOT EXISTS `t` (
  `id` int NOT NULL,
  `words` varchar(40) DEFAULT NULL,
  `bytes` varbinary(8) DEFAULT NULL,
  `bits` bit(9) DEFAULT NULL,
  `price` decimal(6,2) DEFAULT NULL,
  `seen` datetime DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;
/*!40101 SET character_set_client = @saved_cs_client */;
