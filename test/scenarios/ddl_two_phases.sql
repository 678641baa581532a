-- MariaDB can log an ALTER at its start and again at its commit. Applied twice, this one would undo itself.
-- @tags [mariadb]
-- @rereads binlog lag
CREATE TABLE t (id INT PRIMARY KEY, width INT, height INT);
-- @rows
INSERT INTO t VALUES (1, 100, 1);
-- @changes
SET binlog_alter_two_phase = ON;
ALTER TABLE t CHANGE width height INT, CHANGE height width INT;
INSERT INTO t (id, width, height) VALUES (2, 200, 2);
