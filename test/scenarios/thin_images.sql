-- One writer can log less than whole rows, whatever the global setting says.
-- @rereads binlog lag
CREATE TABLE t (id INT PRIMARY KEY, n INT DEFAULT 42, body TEXT, name VARCHAR(9) DEFAULT 'unnamed');
-- @rows
INSERT INTO t VALUES (1, 1, 'one', 'a'), (2, 2, 'two', 'b'), (3, 3, 'three', 'c'), (4, 4, 'four', 'd'), (5, 5, 'five', 'e');
-- @changes
SET binlog_row_image = MINIMAL;
INSERT INTO t (id) VALUES (6), (7);
UPDATE t SET n = NULL WHERE id = 1;
UPDATE t SET id = 20 WHERE id = 2;
DELETE FROM t WHERE id IN (3, 7);
SET binlog_row_image = NOBLOB;
UPDATE t SET name = 'no blob' WHERE id IN (4, 5);
SET binlog_row_image = FULL;
UPDATE t SET n = 50 WHERE id = 5;
