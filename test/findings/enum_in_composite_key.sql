-- A label that is written as a number matches no row, so the sweep deleted live documents.
CREATE TABLE t (lang ENUM('3','2','1','0') NOT NULL, price DECIMAL(8,2) NOT NULL, PRIMARY KEY (lang, price));
INSERT INTO t VALUES ('1', 1), ('3', 0.3), ('0', 0.3);
-- @sync
-- @repair
