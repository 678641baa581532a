-- A restore from a dump drops each table and creates it again.
-- @tables t copied
-- @rereads binlog lag
CREATE TABLE t (id INT PRIMARY KEY, old_column INT);
CREATE TABLE copied (id INT PRIMARY KEY);
-- @rows
INSERT INTO t VALUES (1, 1), (2, 2);
INSERT INTO copied VALUES (9);
-- @changes
DROP TABLE IF EXISTS t, never_there, copied;
CREATE TABLE t (new_column VARCHAR(9), id INT PRIMARY KEY);
LOCK TABLES t WRITE;
INSERT INTO t VALUES ('restored', 2), ('restored', 3);
UNLOCK TABLES;
CREATE TABLE IF NOT EXISTS t (ignored INT);
CREATE TABLE copied (PRIMARY KEY (id)) AS SELECT id, UPPER(new_column) AS upper_case FROM t;
INSERT INTO t VALUES ('later', 4);
