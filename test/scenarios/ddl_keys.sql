-- A new primary key gives every document a new id.
-- @rereads binlog lag
CREATE TABLE t (id INT PRIMARY KEY, region CHAR(2) NOT NULL, v INT);
-- @rows
INSERT INTO t VALUES (1, 'eu', 1), (2, 'us', 2);
-- @changes
INSERT INTO t VALUES (3, 'eu', 3);
ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (region, id);
INSERT INTO t VALUES (1, 'us', 4);
DELETE FROM t WHERE id = 2;
