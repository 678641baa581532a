-- With PARTIAL_JSON the after image is a list of edits, so the row is read by its key.
-- @rereads binlog lag
-- @tags [mysql-8-up]
CREATE TABLE t (id INT PRIMARY KEY, first JSON, n INT, second JSON);
-- @rows
INSERT INTO t VALUES
  (1, JSON_OBJECT('pad', REPEAT('p', 300), 'name', 'a long first value', 'two words', 1), 0,
   JSON_OBJECT('pad', REPEAT('q', 300), 'list', JSON_ARRAY(1, 2, JSON_OBJECT('deep', 'some text'), 4)));
INSERT INTO t SELECT 2, first, n, second FROM t;
INSERT INTO t SELECT id + 2, first, n, second FROM t;
-- @changes
SET binlog_row_value_options = PARTIAL_JSON;
UPDATE t SET first = JSON_SET(first, '$.name', 'short', '$."two words"', 2, '$.added', TRUE) WHERE id = 1;
UPDATE t SET second = JSON_REMOVE(JSON_REPLACE(second, '$.list[2].deep', 'x'), '$.list[0]') WHERE id = 2;
UPDATE t SET second = JSON_SET(second, '$.list[last]', 9, '$.list[20]', 'end'), first = NULL WHERE id = 3;
UPDATE t SET n = 1 WHERE id IN (1, 4);
