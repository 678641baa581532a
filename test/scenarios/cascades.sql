-- Most servers log only the parent's row. The first two tables have no rule.
-- @tables shelf book staff
-- @rereads binlog lag
CREATE TABLE town (id INT PRIMARY KEY);
CREATE TABLE shop (id INT PRIMARY KEY, town INT, FOREIGN KEY (town) REFERENCES town (id) ON DELETE CASCADE);
CREATE TABLE shelf (
  shop INT, n INT, PRIMARY KEY (shop, n), FOREIGN KEY (shop) REFERENCES shop (id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE book (
  id INT PRIMARY KEY, shop INT, shelf INT,
  FOREIGN KEY (shop, shelf) REFERENCES shelf (shop, n) ON DELETE SET NULL ON UPDATE CASCADE);
CREATE TABLE staff (id INT PRIMARY KEY, boss INT);
-- @rows
INSERT INTO town VALUES (1), (2);
INSERT INTO shop VALUES (10, 1), (20, 2), (30, 2);
INSERT INTO shelf VALUES (10, 1), (10, 2), (20, 1), (30, 1);
INSERT INTO book VALUES (1, 10, 1), (2, 20, 1), (3, 30, 1);
INSERT INTO staff VALUES (1, NULL), (2, 1), (3, 2), (4, NULL);
-- @changes
DELETE FROM town WHERE id = 1;
UPDATE shop SET id = 21 WHERE id = 20;
ALTER TABLE staff ADD FOREIGN KEY (boss) REFERENCES staff (id) ON DELETE CASCADE;
DELETE FROM staff WHERE id = 1;
SET foreign_key_checks = 0;
DELETE FROM shop WHERE id = 30;
