-- A temporary table hides the followed one from a writer that logs statements. Its DDL reads like that of the other.
-- @tags [mysql][mariadb][alone]
-- @rereads binlog lag
CREATE TABLE t (id INT PRIMARY KEY, width INT, height INT);
-- @rows
INSERT INTO t VALUES (1, 100, 1);
-- @changes
SET binlog_format = STATEMENT;
CREATE TEMPORARY TABLE t (id INT PRIMARY KEY, width INT, height INT);
ALTER TABLE t MODIFY height INT AFTER id;
DROP TEMPORARY TABLE t;
SET binlog_format = ROW;
INSERT INTO t VALUES (2, 200, 2);
