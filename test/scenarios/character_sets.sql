-- The binlog holds each column's own bytes.
CREATE TABLE t (
  id INT PRIMARY KEY, west VARCHAR(40) CHARSET latin1, central TEXT CHARSET latin2, russian CHAR(12) CHARSET koi8r,
  windows VARCHAR(12) CHARSET cp1251, three VARCHAR(12) CHARSET utf8, seven VARCHAR(12) CHARSET ascii,
  two CHAR(12) CHARSET ucs2, big VARCHAR(12) CHARSET utf16, little VARCHAR(12) CHARSET utf16le,
  four CHAR(12) CHARSET utf32, japanese VARCHAR(12) CHARSET sjis, chinese VARCHAR(12) CHARSET gbk,
  korean VARCHAR(12) CHARSET euckr, taiwanese VARCHAR(12) CHARSET big5, label ENUM('grün', 'weiß') CHARSET latin1,
  inherited VARCHAR(12)) CHARSET greek;
-- @rows
INSERT INTO t VALUES
  (1, 'Crème € “x”', 'Łódź', 'щука', 'Ёжик', '√2 ≠ ½', 'plain', 'Āb c', 'a𝄞', '𝄞b', '🦆 x', '表示ソ', '水车', '물레', '功能',
   'weiß', 'νερό');
-- @changes
INSERT INTO t (id, west, two, four, label) VALUES (2, _latin1 0x818d8f909dff, '', ' ', 'grün');
SET NAMES latin1;
UPDATE t SET west = 'written as latin1' WHERE id = 1;
