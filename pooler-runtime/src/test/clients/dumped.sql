-- One of most kinds of object, for pg_dump and pg_restore to carry through the pooler.
CREATE TYPE colour AS ENUM ('red', 'green');
CREATE DOMAIN email AS text CHECK (VALUE LIKE '%@%');
CREATE TABLE person (id serial PRIMARY KEY, address email UNIQUE, likes colour, photo oid);
INSERT INTO person (address, likes) SELECT n || '@example.com', 'red' FROM generate_series(1, 20000) n;
UPDATE person SET photo = lo_from_bytea(0, repeat('pixel', 20000)::bytea) WHERE id = 20000;

CREATE SCHEMA "Sales";
CREATE TABLE "Sales".visit (person int REFERENCES person, day date) PARTITION BY RANGE (day);
CREATE TABLE "Sales".early PARTITION OF "Sales".visit FOR VALUES FROM (MINVALUE) TO ('2020-01-01');
CREATE TABLE "Sales".late PARTITION OF "Sales".visit DEFAULT;
INSERT INTO "Sales".visit SELECT n, date '2019-01-01' + n FROM generate_series(1, 1000) n;
CREATE MATERIALIZED VIEW "Sales".busy AS SELECT day, count(*) FROM "Sales".visit GROUP BY day ORDER BY day;

CREATE FUNCTION remember() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  PERFORM set_config('app.last_' || TG_TABLE_NAME, NEW.id::text, false);
  RETURN NEW;
END $$;
CREATE TRIGGER remember BEFORE UPDATE ON person FOR EACH ROW EXECUTE FUNCTION remember();
CREATE FUNCTION sign(n int, m int) RETURNS int BEGIN ATOMIC SELECT CASE WHEN n > m THEN 1 END; END;
CREATE POLICY own ON person USING (address = current_setting('app.tenant'));
COMMENT ON TABLE person IS 'It''s; a table';
