-- DDL that changes no value costs no read.
-- @rereads binlog
CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(20), e ENUM('a', 'b'), n INT);
-- @rows
INSERT INTO t VALUES (1, 'one', 'a', 1);
-- @changes
CREATE INDEX by_v ON t (v);
ALTER TABLE t COMMENT 'DROP COLUMN v', ALTER n SET DEFAULT 3;
INSERT INTO t (id) VALUES (2);
ALTER TABLE t ADD COLUMN later INT NULL AFTER id;
INSERT INTO t VALUES (3, 33, 'three', 'b', 3);
ALTER TABLE t MODIFY v VARCHAR(200), MODIFY e ENUM('a', 'b', 'c'), MODIFY n BIGINT;
INSERT INTO t VALUES (4, 44, REPEAT('v', 200), 'c', 5000000000);
DROP INDEX by_v ON t;
ALTER TABLE t ENGINE InnoDB;
OPTIMIZE TABLE t;
ANALYZE TABLE t;
CREATE TABLE other LIKE t;
TRUNCATE other;
DROP TABLE other;
UPDATE t SET v = 'last' WHERE id = 1;
