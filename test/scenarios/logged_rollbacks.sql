-- MariaDB logs rows that it then rolls back, once a transaction has touched something that cannot be undone.
-- @tags [mariadb]
CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(20));
CREATE TABLE journal (n INT) ENGINE MyISAM;
-- @rows
INSERT INTO t VALUES (1, 'stays'), (2, 'stays');
-- @changes
BEGIN;
INSERT INTO t VALUES (3, 'stays');
SAVEPOINT outer_point;
INSERT INTO journal VALUES (1);
UPDATE t SET v = 'undone' WHERE id = 1;
SAVEPOINT inner_point;
DELETE FROM t WHERE id = 2;
ROLLBACK TO outer_point;
INSERT INTO t VALUES (4, 'stays');
COMMIT;
BEGIN;
INSERT INTO t VALUES (5, 'undone');
CREATE TEMPORARY TABLE scratch (n INT);
DELETE FROM t WHERE id = 1;
ROLLBACK;
