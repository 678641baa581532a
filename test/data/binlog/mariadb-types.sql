CREATE TABLE own_types (
  id INT PRIMARY KEY, uuid UUID, inet4 INET4, inet6 INET6, json JSON,
  packed VARCHAR(255) COMPRESSED CHARACTER SET latin1, packed_text TEXT COMPRESSED, packed_blob BLOB COMPRESSED);
INSERT INTO own_types VALUES
  (1, '123e4567-e89b-12d3-a456-426655440000', '10.0.0.0', '2001:db8::', '{"b": 1,  "a": 2}', REPEAT('é', 255),
   REPEAT('ü', 300), REPEAT(X'00FF', 100)),
  (2, 'f47ac10b-58cc-4372-a567-0e02b2c3d479', '255.1.2.3', '1:0:3:4:5:6:7:8', '[]', 'short', '', X'01'),
  (3, '00000000-0000-0000-0000-000000000000', '0.0.0.0', '::', NULL, '', NULL, NULL);
INSERT INTO own_types (id, inet6) VALUES
  (4, '::1'), (5, '::ffff:1.2.3.4'), (6, '::1.2.3.4'), (7, '1:0:0:2:0:0:0:3'), (8, '1:0:0:2:3:0:0:4'), (9, '1:2:3:4:5:6:7:8');

CREATE TABLE hashed (id INT PRIMARY KEY, body TEXT, UNIQUE (body));
INSERT INTO hashed VALUES (1, 'one');

CREATE TABLE versioned (id INT PRIMARY KEY) WITH SYSTEM VERSIONING;
SET system_versioning_alter_history = KEEP;
ALTER TABLE versioned ADD n INT;
INSERT INTO versioned VALUES (1, 1), (2, 2), (3, 3), (4, 4);
UPDATE versioned SET n = 10 WHERE id = 1;
DELETE FROM versioned WHERE id = 2;
SET binlog_row_image = MINIMAL;
UPDATE versioned SET n = 30 WHERE id = 3;
DELETE FROM versioned WHERE id = 4;
SET binlog_row_image = FULL;
DELETE HISTORY FROM versioned;

SET GLOBAL mysql56_temporal_format = OFF;
CREATE TABLE old_times (id INT PRIMARY KEY, dt DATETIME, ts TIMESTAMP NULL, t TIME);
SET GLOBAL mysql56_temporal_format = ON;
INSERT INTO old_times VALUES (1, '2024-02-29 10:11:12', '2024-02-29 10:11:12', '-838:59:58'), (2, 0, 0, '01:02:03');
