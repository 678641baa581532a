CREATE TABLE t (id INT PRIMARY KEY, shape GEOMETRY, spot POINT);
-- @rows
INSERT INTO t VALUES
  (1, ST_GeomFromText('POINT(-0.5 51.25)'), POINT(300, -400.125)),
  (2, ST_GeomFromText('LINESTRING(0 0, 1 1.5, 2 0)'), NULL),
  (3, ST_GeomFromText('POLYGON((0 0, 9 0, 9 9, 0 9, 0 0), (1 1, 1 2, 2 2, 1 1))'), NULL);
-- @changes
INSERT INTO t (id, shape) VALUES
  (4, ST_GeomFromText('MULTIPOINT(1 2, 3 4)')),
  (5, ST_GeomFromText('MULTILINESTRING((0 0, 1 1), (2 2, 3 3))')),
  (6, ST_GeomFromText('MULTIPOLYGON(((0 0, 1 0, 1 1, 0 0)), ((5 5, 6 5, 6 6, 5 5)))')),
  (7, ST_GeomFromText('GEOMETRYCOLLECTION(POINT(1 2), LINESTRING(3 4, 5 6))')),
  (8, ST_GeomFromText('POINT(48.75 2.25)', 4326));
