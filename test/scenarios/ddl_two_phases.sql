-- MariaDB can log an ALTER at its start and again at its commit. Applied twice, this one gives another order.
-- @tags [mariadb]
-- @rereads binlog
CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, c INT);
-- @rows
INSERT INTO t VALUES (1, 1, 2, 3);
-- @changes
SET binlog_alter_two_phase = ON;
ALTER TABLE t MODIFY a INT AFTER b, MODIFY b INT AFTER c;
INSERT INTO t (id, a, b, c) VALUES (2, 1, 2, 3);
