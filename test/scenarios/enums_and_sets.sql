-- Labels that need quoting, the invalid label, and the widest SET.
CREATE TABLE t (
  id INT PRIMARY KEY, e ENUM('plain', 'it''s', 'a,b', 'back\\slash', '3', '1', 'é)'), s SET('z', 'a', 'q"', 'm n'),
  full_set SET('0','1','2','3','4','5','6','7','8','9','10','11','12','13','14','15','16','17','18','19','20','21',
    '22','23','24','25','26','27','28','29','30','31','32','33','34','35','36','37','38','39','40','41','42','43','44',
    '45','46','47','48','49','50','51','52','53','54','55','56','57','58','59','60','61','62','63'));
-- @rows
INSERT INTO t VALUES (1, 'it''s', 'a,z', '0,63'), (2, 'a,b', '', ''), (3, 'back\\slash', 'm n,q"', '8,16,32');
-- @changes
SET sql_mode = '';
INSERT INTO t VALUES (4, 'no such label', NULL, 18446744073709551615), (5, '1', 'z', NULL), (6, 'é)', 15, 1);
