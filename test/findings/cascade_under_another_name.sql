-- A foreign key follows its parent through a rename, so a cascade can start from a name that is gone again.
-- @tags [mysql][mariadb]
CREATE TABLE owner (id INT PRIMARY KEY);
CREATE TABLE pet (id INT PRIMARY KEY, owner INT, FOREIGN KEY (owner) REFERENCES owner (id) ON DELETE CASCADE);
-- @rule pets pet
INSERT INTO owner VALUES (1), (2), (3);
INSERT INTO pet VALUES (1, 1), (2, 2), (3, 3);
-- @sync
RENAME TABLE owner TO away;
DELETE FROM away WHERE id = 1;
RENAME TABLE away TO owner;
-- @sync
ALTER TABLE owner CHANGE id number INT;
DELETE FROM owner WHERE number = 2;
ALTER TABLE owner CHANGE number id INT;
