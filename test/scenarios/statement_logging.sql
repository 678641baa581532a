-- A writer that logs statements leaves no row events.
-- @tags [mysql][mariadb][alone]
-- @rereads binlog lag
CREATE TABLE t (id INT PRIMARY KEY, n INT);
-- @rows
INSERT INTO t VALUES (1, 1), (2, 2), (3, 3);
-- @changes
SET binlog_format = STATEMENT;
/* from a script */ update t set n = n * 10 where id < 3;
DELETE FROM t WHERE id = 3;
INSERT INTO t VALUES (4, 4);
