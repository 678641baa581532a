-- @tags [mysql-9.6]
CREATE TABLE t (id INT PRIMARY KEY, before_it VARCHAR(5) CHARSET latin1, v VECTOR(3), after_it VARCHAR(5));
-- @rows
INSERT INTO t VALUES (1, 'é', STRING_TO_VECTOR('[0.1, -2, 3e10]'), 'é'), (2, NULL, NULL, NULL);
-- @changes
UPDATE t SET v = STRING_TO_VECTOR('[1.2345678, 0, 1e-10]') WHERE id = 2;
