/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `item` (
  `id` int NOT NULL,
  `name` varchar(40) DEFAULT NULL,
  `old` text CHARACTER SET latin1 COLLATE latin1_swedish_ci,
  `price` decimal(6,2) DEFAULT NULL,
  `weight` double DEFAULT NULL,
  `seen` timestamp(2) NULL DEFAULT NULL,
  `kind` enum('café','tea') DEFAULT NULL,
  `flags` bit(10) DEFAULT NULL,
  `code` binary(3) DEFAULT NULL,
  `data` blob,
  `place` point DEFAULT NULL,
  `extra` json DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT  IGNORE INTO `item` (`id`, `name`, `old`, `price`, `weight`, `seen`, `kind`, `flags`, `code`, `data`, `place`, `extra`) VALUES (1,'it\'s \"é\";\n\\ -- /*','façade €',-1.50,1e16,'2024-02-29 10:00:00.50','café',0x0227,0x610000,0x00275C0D1AF0,0x000000000101000000000000000000F03F0000000000000040,'{\"a\": \"é\"}');
INSERT  IGNORE INTO `item` (`id`, `name`, `old`, `price`, `weight`, `seen`, `kind`, `flags`, `code`, `data`, `place`, `extra`) VALUES (2,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,_binary '',NULL,NULL);
SET @saved_cs_client     = @@character_set_client;
/*!50503 SET character_set_client = utf8mb4 */;
/*!50001 CREATE VIEW `names` AS SELECT 
 1 AS `name`*/;
SET character_set_client = @saved_cs_client;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `odd ``name` (
  `id` int NOT NULL,
  `twice` int GENERATED ALWAYS AS ((`id` * 2)) VIRTUAL,
  `hidden` int DEFAULT '7' /*!80023 INVISIBLE */,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT  IGNORE INTO `odd ``name` (`id`, `hidden`) VALUES (3,7);
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_0900_ai_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
/*!50003 CREATE*/ /*!50017 DEFINER=`root`@`localhost`*/ /*!50003 TRIGGER `copy` AFTER INSERT ON `odd ``name` FOR EACH ROW BEGIN
  -- it's not data
  SET @a = ';';
  INSERT INTO item (id) VALUES (99);
END */;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50001 DROP VIEW IF EXISTS `names`*/;
/*!50001 SET @saved_cs_client          = @@character_set_client */;
/*!50001 SET @saved_cs_results         = @@character_set_results */;
/*!50001 SET @saved_col_connection     = @@collation_connection */;
/*!50001 SET character_set_client      = utf8mb4 */;
/*!50001 SET character_set_results     = utf8mb4 */;
/*!50001 SET collation_connection      = utf8mb4_0900_ai_ci */;
/*!50001 CREATE ALGORITHM=UNDEFINED */
/*!50013 DEFINER=`root`@`localhost` SQL SECURITY DEFINER */
/*!50001 VIEW `names` AS select `item`.`name` AS `name` from `item` */;
/*!50001 SET character_set_client      = @saved_cs_client */;
/*!50001 SET character_set_results     = @saved_cs_results */;
/*!50001 SET collation_connection      = @saved_col_connection */;
