-- shop.t definition

CREATE TABLE `t` (
  `id` int NOT NULL,
  `words` varchar(40) DEFAULT NULL,
  `bytes` varbinary(8) DEFAULT NULL,
  `bits` bit(9) DEFAULT NULL,
  `price` decimal(6,2) DEFAULT NULL,
  `seen` datetime DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;

INSERT INTO t (id,words,bytes,bits,price,seen) VALUES
	 (1, 'it''s	é
😀', 0x00FF5C, 261, -1.50, '2024-02-29 10:00:00.0'),
	 (2, 'NULL', '', NULL, NULL, NULL);
