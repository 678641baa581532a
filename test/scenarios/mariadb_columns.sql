-- Types that look like BINARY in the binlog, compressed columns, and a hidden hash column.
-- @tags [mariadb]
CREATE TABLE t (
  id UUID PRIMARY KEY, v4 INET4, v6 INET6, raw BINARY(16), packed VARCHAR(3000) COMPRESSED, bytes BLOB COMPRESSED,
  long_key TEXT, UNIQUE (long_key));
-- @rows
INSERT INTO t VALUES ('6ccd780c-baba-1026-9564-5b8c65602400', '10.0.0.0', 'fe80::', 0x01, 'short', '', 'a');
-- @changes
INSERT INTO t VALUES
  ('00000000-0000-0000-0000-000000000000', '0.0.0.0', '::', NULL, '', NULL, NULL),
  ('f47ac10b-58cc-4372-a567-0e02b2c3d479', '192.0.2.255', '::ffff:192.0.2.1', 0xff, REPEAT('squeeze é ', 200),
   REPEAT(0x00ff, 5000), 'b');
UPDATE t SET v6 = '2001:db8:0:0:1:0:0:1' WHERE long_key = 'a';
