-- Small and large containers, every scalar, and values that only binary JSON can hold. On MariaDB all is text.
CREATE TABLE t (id INT PRIMARY KEY, j JSON);
-- @rows
INSERT INTO t VALUES
  (1, '{}'), (2, '[]'), (3, 'true'), (4, '"text"'), (5, '-17'), (6, NULL), (7, 'null'),
  (8, '{"zz": [1, {"y": null}, []], "a": {"": "empty key"}, "é\\"\\n": "\\u0001\\ud83e\\udd86"}');
-- @changes
INSERT INTO t VALUES
  (9, '[32767, 32768, -32769, 65536, 2147483648, -9223372036854775808, 18446744073709551615, 0.25, -1.5e300, false]'),
  (10, JSON_OBJECT('filler', REPEAT('x', 70000), 'inline', 70000, 'list', JSON_ARRAY(1, REPEAT('y', 70000), TRUE))),
  (11, CONCAT(REPEAT('[', 30), '"deep"', REPEAT(']', 30))),
  (12, JSON_ARRAY(CAST(-12.50 AS DECIMAL(6,2)), DATE '2020-02-29', TIME '-10:11:12.5', TIMESTAMP '2020-01-02 03:04:05'));
UPDATE t SET j = JSON_REMOVE(j, '$.zz') WHERE id = 8;
