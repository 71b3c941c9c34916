-- Tables beside pgbench's own, which are made at scale 10.
CREATE TABLE wide AS SELECT id, repeat(md5(id::text), 3) AS payload FROM generate_series(1, 10000) id;
CREATE UNLOGGED TABLE sink (LIKE wide);

CREATE TABLE customers AS
SELECT id, 'Customer ' || id AS name, 'c' || id || '@example.com' AS email, id % 100 AS tenant,
       jsonb_build_object('plan', id % 3, 'tags', jsonb_build_array('a', 'b')) AS profile
FROM generate_series(1, 20000) id;
ALTER TABLE customers ADD PRIMARY KEY (id);
CREATE INDEX ON customers (lower(email));

CREATE TABLE orders (id serial PRIMARY KEY, customer int, cents int, placed timestamptz DEFAULT now());
INSERT INTO orders (customer, cents) SELECT 1 + n / 5, n % 9000 FROM generate_series(0, 99999) n;
CREATE INDEX ON orders (customer);
CREATE VIEW spending AS SELECT customer, count(*) AS orders, sum(cents) AS cents FROM orders GROUP BY 1;

CREATE TABLE parts (id int PRIMARY KEY, value int) PARTITION BY RANGE (id);
CREATE TABLE free_part PARTITION OF parts FOR VALUES FROM (1) TO (1001);
CREATE TABLE locked_part PARTITION OF parts FOR VALUES FROM (1001) TO (2001);
INSERT INTO parts SELECT id, id FROM generate_series(1, 2000) id;
