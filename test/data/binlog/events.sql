CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(500));
CREATE TABLE other (id INT PRIMARY KEY) ENGINE = MyISAM;
INSERT INTO other VALUES (1);

BEGIN;
INSERT INTO t VALUES (1, 'one');
SAVEPOINT `A``b`;
INSERT INTO t VALUES (2, 'two');
COMMIT;

XA START 'g', 'b', 7;
INSERT INTO t VALUES (3, 'three');
XA END 'g', 'b', 7;
XA PREPARE 'g', 'b', 7;
XA COMMIT 'g', 'b', 7;

XA START 'r';
DELETE FROM t WHERE id = 3;
XA END 'r';
XA PREPARE 'r';
XA ROLLBACK 'r';

XA START 'o';
DELETE FROM t WHERE id = 2;
XA END 'o';
XA COMMIT 'o' ONE PHASE;

SET binlog_row_image = MINIMAL;
UPDATE t SET name = 'thin' WHERE id = 1;
SET binlog_row_image = FULL, binlog_format = STATEMENT, sql_mode = 'ANSI_QUOTES', NAMES latin1;
DELETE FROM t WHERE id = 3;
SET binlog_format = ROW, sql_mode = DEFAULT, NAMES utf8mb4;
