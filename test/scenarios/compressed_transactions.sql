-- @tags [mysql-8-up]
CREATE TABLE t (id INT PRIMARY KEY, v MEDIUMTEXT);
-- @rows
SET binlog_transaction_compression = ON;
INSERT INTO t WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 500)
SELECT n, REPEAT(SHA2(n, 256), 20) FROM s;
-- @changes
SET binlog_transaction_compression = ON;
BEGIN;
UPDATE t SET v = REPEAT('larger than a window ', 50000) WHERE id = 7;
DELETE FROM t WHERE id > 400;
COMMIT;
SET binlog_transaction_compression = OFF;
UPDATE t SET v = 'plain' WHERE id = 8;
