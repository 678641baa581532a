-- A row that spans several packets.
-- @tags [mysql][mariadb][slow]
CREATE TABLE t (id INT PRIMARY KEY, v LONGBLOB, after_it INT);
-- @rows
INSERT INTO t VALUES (1, 'small', 1);
-- @changes
INSERT INTO t VALUES (2, REPEAT('0123456789abcdefg', 1000000), 2), (3, 'small', 3);
UPDATE t SET after_it = 4 WHERE id = 2;
