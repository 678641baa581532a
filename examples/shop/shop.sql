-- A small shop: products, each with a brand and any number of tags and reviews.
CREATE DATABASE shop CHARACTER SET utf8mb4;
USE shop;

CREATE TABLE brand (
  id INT PRIMARY KEY,
  name VARCHAR(60) NOT NULL,
  country CHAR(2) NOT NULL
);

CREATE TABLE product (
  id INT AUTO_INCREMENT PRIMARY KEY,
  brand_id INT NOT NULL,
  name VARCHAR(120) NOT NULL,
  price DECIMAL(8, 2) NOT NULL,
  cost DECIMAL(8, 2) NOT NULL,
  in_stock BOOLEAN NOT NULL DEFAULT TRUE,
  discontinued_at DATETIME,
  FOREIGN KEY (brand_id) REFERENCES brand (id)
);

CREATE TABLE tag (
  id INT PRIMARY KEY,
  name VARCHAR(40) NOT NULL
);

CREATE TABLE product_tag (
  product_id INT,
  tag_id INT,
  PRIMARY KEY (product_id, tag_id),
  FOREIGN KEY (product_id) REFERENCES product (id) ON DELETE CASCADE,
  FOREIGN KEY (tag_id) REFERENCES tag (id) ON DELETE CASCADE
);

CREATE TABLE review (
  id INT AUTO_INCREMENT PRIMARY KEY,
  product_id INT NOT NULL,
  stars TINYINT NOT NULL,
  FOREIGN KEY (product_id) REFERENCES product (id) ON DELETE CASCADE
);

INSERT INTO brand VALUES (1, 'Millbrook', 'GB'), (2, 'Kawa', 'JP'), (3, 'Sørli', 'NO');

INSERT INTO product (id, brand_id, name, price, cost) VALUES
  (1, 1, 'Copper kettle', 89.00, 41.20),
  (2, 2, 'Cast iron kettle', 120.00, 58.00),
  (3, 3, 'Camping kettle', 24.50, 9.80),
  (4, 2, 'Clay teapot', 46.00, 17.50),
  (5, 1, 'Coffee grinder', 64.90, 30.00),
  (6, 3, 'Enamel mug', 9.90, 2.40),
  (7, 3, 'Steel flask', 32.00, 11.75),
  (8, 2, 'Bamboo whisk', 14.00, 4.10);

INSERT INTO tag VALUES (1, 'tea'), (2, 'coffee'), (3, 'outdoors'), (4, 'handmade'), (5, 'sale');

INSERT INTO product_tag VALUES
  (1, 1), (1, 4), (2, 1), (3, 3), (4, 1), (4, 4), (5, 2), (6, 2), (6, 3), (7, 3), (8, 1), (8, 4);

INSERT INTO review (product_id, stars) VALUES (1, 4), (2, 5), (2, 3), (3, 3), (4, 5);

-- All that tailrace needs.
CREATE USER tailrace IDENTIFIED BY 'demo';
GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO tailrace;
