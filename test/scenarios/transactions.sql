-- Savepoints, rollbacks, a table with no transactions, several tables in one statement, and a new log file.
-- @tables t plain
CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(20)) PARTITION BY HASH (id) PARTITIONS 3;
CREATE TABLE plain (id INT PRIMARY KEY, v VARCHAR(20)) ENGINE MyISAM;
CREATE TABLE unwatched (id INT PRIMARY KEY, v VARCHAR(20));
-- @rows
INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c');
INSERT INTO plain VALUES (1, 'a');
INSERT INTO unwatched VALUES (1, 'a'), (9, 'not ours');
-- @changes
/*!50700 SET binlog_rows_query_log_events = ON */;
BEGIN;
INSERT INTO t VALUES (4, 'kept');
SAVEPOINT halfway;
DELETE FROM t;
ROLLBACK TO halfway;
INSERT INTO t VALUES (5, 'comes and goes');
DELETE FROM t WHERE id IN (5, 2);
INSERT INTO t VALUES (2, 'back again');
COMMIT;
BEGIN;
UPDATE t SET v = 'never';
ROLLBACK;
FLUSH BINARY LOGS;
UPDATE t JOIN unwatched u USING (id) SET t.v = 'joined', u.v = 'other';
REPLACE INTO t VALUES (3, 'replaced');
INSERT INTO t VALUES (4, 'x') ON DUPLICATE KEY UPDATE v = 'upserted';
UPDATE t SET id = id + 1 ORDER BY id DESC;
UPDATE plain SET v = 'changed';
