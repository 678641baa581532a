-- Prepared rows are in the log before their outcome is. An outcome makes other tests' services reconcile.
-- @tags [mysql][mariadb][alone]
-- @rereads binlog lag
CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(20));
-- @rows
INSERT INTO t VALUES (1, 'first'), (2, 'first'), (3, 'first');
-- @changes
XA START 'kept', 'branch', 5;
UPDATE t SET v = 'committed' WHERE id = 1;
INSERT INTO t VALUES (4, 'committed');
XA END 'kept', 'branch', 5;
XA PREPARE 'kept', 'branch', 5;
XA COMMIT 'kept', 'branch', 5;
XA START 0x00ff;
DELETE FROM t WHERE id = 2;
UPDATE t SET id = 30 WHERE id = 3;
INSERT INTO t VALUES (5, 'rolled back');
XA END 0x00ff;
XA PREPARE 0x00ff;
XA ROLLBACK 0x00ff;
XA START 'quick';
INSERT INTO t VALUES (6, 'one phase');
XA END 'quick';
XA COMMIT 'quick' ONE PHASE;
