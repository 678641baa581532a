-- Each width of length prefix, padding, and whatever SQL or JSON has to escape.
CREATE TABLE t (
  id INT PRIMARY KEY, short CHAR(5), wide CHAR(200), v63 VARCHAR(63), v64 VARCHAR(64), tiny TINYTEXT, plain TEXT,
  medium MEDIUMTEXT, longest LONGTEXT, fixed BINARY(6), varying_bytes VARBINARY(300), b1 TINYBLOB, b2 BLOB,
  b3 MEDIUMBLOB, b4 LONGBLOB, exact VARCHAR(20) COLLATE utf8mb4_bin);
-- @rows
INSERT INTO t VALUES (1, '', '', '', '', '', '', '', '', '', '', '', '', '', '', '');
INSERT INTO t (id, short, v63, plain, fixed, varying_bytes) VALUES (2, 'a  ', 'kept  ', 'NULL', 0x0100, 0x000000);
-- @changes
INSERT INTO t VALUES
  (3, '🦆ß', REPEAT('語', 200), REPEAT('🦆', 63), REPEAT('🦆', 64), 'tab\tnul\0cr\rlf\nsub\Z',
   'it''s "quoted" \\ \\n %_ /* no comment */ -- nor this', REPEAT('long ', 20000), '''),(1,''x'');\nDROP TABLE t;',
   0xffffffffffff, REPEAT(0x5c, 300), 0x27, 0x5cf0bf27, REPEAT(0x80fe, 40000), 0x0d0a1a00, 'Mixed é');
INSERT INTO t (id, plain) VALUES (4, CONVERT(0x0102081f7fe280a8efbbbf USING utf8mb4));
UPDATE t SET short = ' lead', fixed = 0x00 WHERE id = 2;
