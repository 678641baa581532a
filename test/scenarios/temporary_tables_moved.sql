-- A temporary table is emptied, renamed and dropped under the name of the followed one.
-- @tags [mysql][mariadb][alone]
-- @rereads binlog lag
CREATE TABLE t (id INT PRIMARY KEY, n INT);
-- @rows
INSERT INTO t VALUES (1, 1);
-- @changes
SET binlog_format = STATEMENT;
CREATE TEMPORARY TABLE t (other TEXT);
TRUNCATE t;
ALTER TABLE t RENAME TO u;
/*M! RENAME TABLE u TO v, v TO u */;
ALTER TABLE u RENAME TO t;
DROP TABLE t;
SET binlog_format = ROW;
INSERT INTO t VALUES (2, 2);
