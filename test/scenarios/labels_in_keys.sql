-- The catalog shows an emoji in a label as a question mark, so such labels have to come from the table.
-- @tables t moods
-- @rereads binlog lag dump
CREATE TABLE t (id INT, lang ENUM('en', 'de', 'fr'), tags SET('b', 'a'), title VARCHAR(20), PRIMARY KEY (id, lang, tags));
CREATE TABLE moods (mood ENUM('😎', '😀', '?'), id INT, seen SET('🦆', '🐟'), PRIMARY KEY (mood, id)) COLLATE utf8mb4_bin;
-- @rows
INSERT INTO t VALUES (1, 'en', '', 'kettle'), (1, 'de', 'a,b', 'Kessel'), (2, 'en', 'a', 'mug');
INSERT INTO moods VALUES ('😎', 1, '🦆'), ('😀', 1, '🦆,🐟'), ('?', 1, ''), ('😀', 2, NULL);
-- @changes
ALTER TABLE t ADD stock INT NOT NULL DEFAULT 7;
UPDATE moods SET seen = '🐟' WHERE mood = '😎';
UPDATE moods SET mood = '😎' WHERE id = 2;
DELETE FROM moods WHERE mood = '😀';
