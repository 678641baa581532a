-- Rows are written between the changes, and each is read with the columns of its own time.
-- @rereads binlog lag
CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, doomed VARCHAR(9));
-- @rows
INSERT INTO t VALUES (1, 10, 11, 'x');
-- @changes
INSERT INTO t VALUES (2, 20, 21, 'x');
ALTER TABLE t ADD filled VARCHAR(9) NOT NULL DEFAULT 'default' FIRST, ADD (day DATE, tail INT);
INSERT INTO t VALUES ('given', 3, 30, 31, 'x', '2020-01-01', 3);
alter table `t` drop doomed;
INSERT INTO t VALUES ('given', 4, 40, 41, NULL, 4);
ALTER TABLE t CHANGE tail renamed INT;
INSERT INTO t VALUES ('given', 5, 50, 51, NULL, 5);
ALTER TABLE t CHANGE a b INT, CHANGE b a INT;
INSERT INTO t VALUES ('given', 6, 60, 61, NULL, 6);
