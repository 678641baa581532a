SET gtid_next = 'aaaaaaaa-0102-0304-0506-0708090a0bff:tag1:300';
INSERT INTO t VALUES (4, 'tagged');
SET gtid_next = AUTOMATIC;

SET binlog_transaction_compression = ON, binlog_rows_query_log_events = ON;
BEGIN;
INSERT INTO t VALUES (5, 'compressed');
DELETE FROM t WHERE id = 4;
COMMIT;
SET binlog_transaction_compression = OFF;

CREATE TABLE j (id INT PRIMARY KEY, a JSON, b JSON) PARTITION BY HASH (id) PARTITIONS 2;
INSERT INTO j VALUES (1, '{"key": "a long enough value"}', '[1]');
SET binlog_row_value_options = PARTIAL_JSON;
UPDATE j SET a = JSON_SET(a, '$.key', 'q');
UPDATE j SET b = '[2]';

CREATE TABLE copy SELECT id FROM other;
