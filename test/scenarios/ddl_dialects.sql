-- The log holds statements as they were typed, in the writer's own SQL mode and default database.
-- @rereads binlog lag
CREATE TABLE t (id INT PRIMARY KEY, a INT);
-- @rows
INSERT INTO t VALUES (1, 1);
-- @changes
SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES';
/* ticket 12; */ ALTER -- why not
  TABLE "t" ADD "b c" VARCHAR(9) DEFAULT 'ends\' /*!50500 AFTER id */;
SET sql_mode = DEFAULT;
INSERT INTO t VALUES (2, 'two', 2);
SET @here = DATABASE();
USE mysql;
SET @change = CONCAT('ALTER TABLE ', @here, ' . t ADD COLUMN d INT DEFAULT 7 FIRST');
PREPARE change_it FROM @change;
EXECUTE change_it;
SET @add = CONCAT('INSERT INTO ', @here, '.t VALUES (8, 3, ''three'', 3)');
PREPARE add_it FROM @add;
EXECUTE add_it;
