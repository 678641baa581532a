-- Under this collation i equals j and u equals v, which no search of the index knows.
-- @rereads binlog lag
CREATE TABLE tag (name VARCHAR(20) PRIMARY KEY) COLLATE utf8mb4_roman_ci;
CREATE TABLE t (id INT PRIMARY KEY, tag VARCHAR(20), FOREIGN KEY (tag) REFERENCES tag (name) ON DELETE CASCADE)
  COLLATE utf8mb4_roman_ci;
-- @rows
INSERT INTO tag VALUES ('julius'), ('tea');
INSERT INTO t VALUES (1, 'julius'), (2, 'IVLIVS'), (3, 'tea');
-- @changes
DELETE FROM tag WHERE name = 'julius';
