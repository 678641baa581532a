-- A cascade removes links, and a key change moves them. The server logs neither.
-- @tags [mysql][mariadb][postgresql]
CREATE TABLE film (id INT PRIMARY KEY, lang VARCHAR(5));
CREATE TABLE actor (name VARCHAR(12) PRIMARY KEY, age INT);
CREATE TABLE part (
  film INT, actor VARCHAR(12), PRIMARY KEY (film, actor),
  FOREIGN KEY (actor) REFERENCES actor (name) ON DELETE CASCADE ON UPDATE CASCADE);
-- @rule films film
-- @routing films lang
-- @many films actors actor actor = name
-- @through films.actors part id = film
-- @where films.actors age >= 18
INSERT INTO film VALUES (1, 'en'), (2, NULL);
INSERT INTO actor VALUES ('ada', 36), ('bo', 17), ('cy', 50);
INSERT INTO part VALUES (1, 'ada'), (1, 'bo'), (2, 'ada'), (2, 'cy');
-- @start
DELETE FROM actor WHERE name = 'cy';
-- @kill
UPDATE actor SET name = 'al', age = 18 WHERE name = 'bo';
UPDATE film SET lang = 'de' WHERE id = 1;
