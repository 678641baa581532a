-- The number stays the same, but the row now spells it with fewer digits.
-- @tags [mysql][mariadb]
CREATE TABLE price (id INT PRIMARY KEY, amount DECIMAL(12,4));
-- @rule prices price
INSERT INTO price VALUES (1, 1.5);
-- @sync
ALTER TABLE price MODIFY amount DECIMAL(8,2);
