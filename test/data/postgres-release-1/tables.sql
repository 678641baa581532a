CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE UNLOGGED TABLE bin (id int PRIMARY KEY, label text);
CREATE TABLE t (id int PRIMARY KEY, qty int, m mood, twice int GENERATED ALWAYS AS (qty * 2) STORED) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (100);
CREATE INDEX ON t (qty);
INSERT INTO bin VALUES (1, 'one'), (2, 'two');
