-- mysqldump leaves generated columns out, so the import has to fetch them later.
-- @rereads dump
CREATE TABLE t (
  id INT PRIMARY KEY, price INT, doubled INT AS (price * 2) VIRTUAL, name VARCHAR(20),
  shout VARCHAR(30) AS (CONCAT(UPPER(name), ', (!)')) STORED, last INT);
-- @rows
INSERT INTO t (id, price, name, last) VALUES (1, 10, 'one', 1), (2, NULL, NULL, 2);
-- @changes
UPDATE t SET price = 4, name = 'two' WHERE id = 2;
