-- phpMyAdmin SQL Dump
-- version 5.2.1

SET SQL_MODE = "NO_AUTO_VALUE_ON_ZERO";
START TRANSACTION;
SET time_zone = "+00:00";
/*!40101 SET NAMES utf8mb4 */;

CREATE TABLE `t` (
  `id` int NOT NULL,
  `words` varchar(40) DEFAULT NULL,
  `bytes` varbinary(8) DEFAULT NULL,
  `bits` bit(9) DEFAULT NULL,
  `price` decimal(6,2) DEFAULT NULL,
  `seen` datetime DEFAULT NULL
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;

INSERT INTO `t` (`id`, `words`, `bytes`, `bits`, `price`, `seen`) VALUES
(1, 'it\'s\té\n😀', 0x00ff5c, b'100000101', -1.50, '2024-02-29 10:00:00'),
(2, 'NULL', '', NULL, NULL, NULL);

--
-- Stand-in structure for view `t_view`
--
CREATE TABLE `t_view` (
`id` int
);
DROP TABLE IF EXISTS `t_view`;
CREATE ALGORITHM=UNDEFINED SQL SECURITY DEFINER VIEW `t_view`  AS SELECT `t`.`id` AS `id` FROM `t` ;

--
-- Indexes for table `t`
--
ALTER TABLE `t`
  ADD PRIMARY KEY (`id`),
  ADD KEY `words` (`words`);

ALTER TABLE `t`
  MODIFY `id` int NOT NULL AUTO_INCREMENT, AUTO_INCREMENT=3;
COMMIT;
