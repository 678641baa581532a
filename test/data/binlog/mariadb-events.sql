BEGIN;
INSERT INTO t VALUES (4, 'kept');
SAVEPOINT s;
INSERT INTO t VALUES (5, 'undone');
INSERT INTO other VALUES (2);
ROLLBACK TO S;
COMMIT;

SET GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10;
SET gtid_domain_id = 7;
CREATE TABLE copy SELECT id FROM other WHERE id = 1;
BEGIN;
INSERT INTO t VALUES (6, 'compressed');
UPDATE t SET name = 'compressed again' WHERE id = 6;
DELETE FROM t WHERE id = 6;
COMMIT;
ALTER TABLE copy COMMENT 'compressed';
SET GLOBAL log_bin_compress = OFF;
