-- SELECT * omits these, and the hidden column of a functional index is in no row image.
-- @tags [mysql-8-up][mariadb]
-- @tables t keyless
CREATE TABLE t (id INT PRIMARY KEY, hidden INT INVISIBLE, shown VARCHAR(9) /*!80013 , INDEX ((LOWER(shown))) */);
/*!80030 SET sql_generate_invisible_primary_key = ON */;
CREATE TABLE keyless (/*M! my_row_id SERIAL INVISIBLE, */ v INT);
-- @rows
INSERT INTO t (id, hidden, shown) VALUES (1, 5, 'A');
INSERT INTO keyless VALUES (7), (7);
-- @changes
INSERT INTO t VALUES (2, 'B');
UPDATE t SET hidden = 6 WHERE id = 1;
DELETE FROM keyless LIMIT 1;
