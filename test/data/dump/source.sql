-- The database that the dumps here were made from. Their names give the tool and its options.
SET NAMES utf8mb4;
SET time_zone = '+00:00';
CREATE DATABASE sql_shop CHARACTER SET utf8mb4;
USE sql_shop;
CREATE TABLE item (
  id INT PRIMARY KEY,
  name VARCHAR(40),
  old TEXT CHARACTER SET latin1,
  price DECIMAL(6,2),
  weight DOUBLE,
  seen TIMESTAMP(2) NULL,
  kind ENUM('café','tea'),
  flags BIT(10),
  code BINARY(3),
  data BLOB,
  place POINT,
  extra JSON
);
INSERT INTO item VALUES
  (1, 'it''s "é";\n\\ -- /*', 'façade €', -1.5, 1e16, '2024-02-29 10:00:00.5', 'café', b'1000100111', 'a',
   0x00275c0d1af0, POINT(1, 2), '{"a": "é"}'),
  (2, '', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '', NULL, NULL);
CREATE TABLE `odd ``name` (id INT PRIMARY KEY, twice INT AS (id * 2), hidden INT INVISIBLE DEFAULT 7);
INSERT INTO `odd ``name` (id) VALUES (3);
CREATE VIEW names AS SELECT name FROM item;
DELIMITER //
CREATE TRIGGER copy AFTER INSERT ON `odd ``name` FOR EACH ROW BEGIN
  -- it's not data
  SET @a = ';';
  INSERT INTO item (id) VALUES (99);
END//
