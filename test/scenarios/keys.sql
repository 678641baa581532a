-- Ids of every form, and keys that change.
-- @tables pair word bytes dated only_unique
CREATE TABLE pair (a VARCHAR(20), v INT, b VARCHAR(20), PRIMARY KEY (b, a DESC));
CREATE TABLE word (k VARCHAR(600) PRIMARY KEY, v INT);
CREATE TABLE bytes (k BINARY(4) PRIMARY KEY, v INT);
CREATE TABLE dated (at DATETIME(3), price DECIMAL(5,2), e ENUM('z', 'a'), big BIGINT UNSIGNED, PRIMARY KEY (at, price, e, big));
CREATE TABLE only_unique (v INT, code CHAR(3) NOT NULL, UNIQUE KEY (code));
-- @rows
INSERT INTO pair VALUES ('x:y', 1, 'z'), ('y', 2, 'z:x'), ('', 3, ''), ('%3A', 4, '100%');
INSERT INTO word VALUES ('', 1), ('lower', 2), ('a/b?c#d "e" \\', 3), (REPEAT('k', 512), 4), (REPEAT('ü', 257), 5), ('🦆', 6);
INSERT INTO bytes VALUES (0x00000000, 1), (0xff27, 2), (0x5c00005c, 3);
INSERT INTO dated VALUES ('2024-01-01 10:00:00.5', -1.5, 'a', 18446744073709551615), ('2024-01-01 10:00:00.5', -1.5, 'z', 0);
INSERT INTO only_unique VALUES (1, 'abc'), (2, 'def');
-- @changes
UPDATE pair SET a = b, b = 'moved' WHERE v = 1;
UPDATE word SET k = 'LOWER' WHERE v = 2;
DELETE FROM word WHERE v = 5;
INSERT INTO word VALUES (REPEAT('k', 513), 7);
UPDATE bytes SET k = 0xab WHERE v = 2;
UPDATE dated SET price = 2 WHERE e = 'z';
BEGIN;
UPDATE only_unique SET code = 'tmp' WHERE v = 1;
UPDATE only_unique SET code = 'abc' WHERE v = 2;
UPDATE only_unique SET code = 'def' WHERE v = 1;
COMMIT;
