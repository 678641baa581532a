-- Changes of type, labels and character set that rewrite values or their meaning.
-- @rereads binlog lag
CREATE TABLE t (
  id INT PRIMARY KEY, n TINYINT, price DECIMAL(8,3), at DATETIME(3), e ENUM('low', 'high'), s SET('x', 'y'),
  word VARCHAR(20)) CHARSET latin1;
-- @rows
INSERT INTO t VALUES (1, 100, 1.236, '2020-01-01 10:00:00.123', 'low', 'x', 'déjà');
-- @changes
ALTER TABLE t MODIFY n TINYINT UNSIGNED, MODIFY price DECIMAL(8,2);
INSERT INTO t VALUES (2, 200, 2.5, '2020-01-01 10:00:00.456', 'high', 'y', 'où');
ALTER TABLE t MODIFY e ENUM('none', 'high', 'low'), MODIFY s SET('w', 'y', 'x'), MODIFY at DATETIME;
INSERT INTO t VALUES (3, 255, 3, '2020-01-01 10:00:00', 'none', 'x,y', 'ÿ');
ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4;
INSERT INTO t VALUES (4, 0, 4, NULL, 'low', 'w', '🦆 é');
