-- The steps of gh-ost on `t`, and of pt-online-schema-change on `u`.
-- @tables t u
-- @rereads binlog lag
CREATE TABLE t (id INT PRIMARY KEY, v INT);
CREATE TABLE u LIKE t;
-- @rows
INSERT INTO t VALUES (1, 1), (2, 2);
INSERT INTO u VALUES (1, 1), (2, 2);
-- @changes
create /* gh-ost */ table _t_gho like t;
alter /* gh-ost */ table _t_gho add added INT NOT NULL DEFAULT 5 AFTER id;
INSERT INTO _t_gho (id, v) SELECT id, v FROM t WHERE id > 1;
rename /* gh-ost */ table t to _t_del, _t_gho to t;
INSERT INTO t VALUES (3, 6, 3);
INSERT INTO _t_del VALUES (99, 99);
DROP TABLE _t_del;

CREATE TABLE _u_new (id INT PRIMARY KEY, v BIGINT, note VARCHAR(9) DEFAULT 'new');
CREATE TRIGGER pt_osc_u_ins AFTER INSERT ON u FOR EACH ROW REPLACE INTO _u_new (id, v) VALUES (NEW.id, NEW.v);
INSERT INTO u VALUES (3, 3);
INSERT IGNORE INTO _u_new (id, v) SELECT id, v FROM u;
RENAME TABLE u TO _u_old, _u_new TO u;
DROP TABLE _u_old;
UPDATE u SET v = 5000000000 WHERE id = 1;
