-- Two columns of one type change places, which no check of the event's types can see.
-- @rereads binlog lag
CREATE TABLE t (id INT PRIMARY KEY, width INT, height INT);
-- @rows
INSERT INTO t VALUES (1, 100, 1);
-- @changes
INSERT INTO t (id, width, height) VALUES (2, 200, 2);
ALTER TABLE t MODIFY height INT AFTER id;
INSERT INTO t (id, width, height) VALUES (3, 300, 3);
