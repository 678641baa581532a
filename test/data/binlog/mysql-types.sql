CREATE TABLE documents (id INT PRIMARY KEY AUTO_INCREMENT, j JSON);
INSERT INTO documents (j) VALUES
  ('null'), ('true'), ('""'), ('{}'), ('[]'), (NULL),
  ('{"long key": {"b": [false, null]}, "a": "q\\"\\\\\\n\\u0001\\u007f/é😀", "": 1}'),
  ('[32767, -32768, 65535, 2147483647, -2147483648, 4294967295, -9223372036854775808, 18446744073709551615]'),
  ('[0.0, -0.0, 1.0, 0.1, 1e14, 1e15, 1e16, 123456789012345.6, 1234567890123456.7, 1234567890123456e0, 12345678901234567e0]'),
  ('[1e-7, 1e-14, 1e-15, 1e-16, -1.2345678901234567e-15, 1.5e-16, 1.7976931348623157e308, 5e-324, -2.5e20]'),
  (JSON_ARRAY(1.50, -0.001, 12345678901234567890.1234567890, CAST(7 AS UNSIGNED), CAST(70000 AS UNSIGNED))),
  (JSON_ARRAY(DATE '2024-02-29', TIME '-100:00:01.5', TIMESTAMP '2024-02-29 10:00:00', TIME '01:02:03')),
  (JSON_ARRAY(X'CAFE', CAST(REPEAT('x', 57) AS BINARY), CAST(REPEAT('y', 120) AS BINARY), X'')),
  (JSON_ARRAY(REPEAT('z', 200))),
  (CONCAT(REPEAT('[', 100), REPEAT(']', 100)));
INSERT INTO documents (j) SELECT JSON_ARRAY(ts3, y, b10) FROM times JOIN numbers USING (id) WHERE id = 1;

-- A document past 64 KiB has wide offsets, and keeps them when it shrinks in place. Compression keeps the file small.
SET binlog_transaction_compression = ON;
INSERT INTO documents VALUES (100, JSON_OBJECT('big', REPEAT('x', 70000), 'list', JSON_ARRAY(1, 70000, -70000, 'a')));
UPDATE documents SET j = JSON_SET(j, '$.big', 'small') WHERE id = 100;
