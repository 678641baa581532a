-- Names stay names in SQL, in JSON and in a dump.
-- @tables Order select-ü
CREATE TABLE `Order` (
  `key` INT PRIMARY KEY, `two words` INT COMMENT 'a comma, a ) and a ''quote''', `back``tick` INT, `"quoted"` INT,
  `naïve` VARCHAR(30) DEFAULT 'PRIMARY KEY (x);', `1` INT, `per%cent?` INT);
CREATE TABLE `select-ü` (`from` INT PRIMARY KEY);
CREATE VIEW a_view AS SELECT `key` FROM `Order`;
DELIMITER //
CREATE TRIGGER copy_key AFTER INSERT ON `Order` FOR EACH ROW
BEGIN
  INSERT INTO `select-ü` VALUES (NEW.`key`);
  INSERT INTO `select-ü` VALUES (-NEW.`key`);
END//
DELIMITER ;
-- @rows
INSERT INTO `Order` VALUES (1, 2, 3, 4, DEFAULT, 5, 6);
-- @changes
INSERT INTO `Order` (`key`) VALUES (2);
