-- psql must print the same for this file through the pooler as it does on PostgreSQL.
SHOW statement_timeout;
SHOW application_name;
CREATE SCHEMA shell;
SET search_path = shell, "odd, name";
SET DateStyle = German;
SET TIME ZONE 'Asia/Kathmandu';
CREATE TABLE item (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text, at timestamptz);
\d item
\dt

COPY item (name, at) FROM STDIN;
größe	2020-02-03 04:05:06+00
\N	\N
\.
COPY item (at) FROM STDIN;
never
\.
\copy item TO STDOUT CSV
\encoding LATIN1
SELECT length(name), current_setting('client_encoding') FROM item ORDER BY id;
\encoding UTF8

PREPARE find(int) AS SELECT name, at FROM item WHERE id = $1;
EXECUTE find(1);
EXECUTE find(1) \; EXECUTE find(2);
PREPARE find AS SELECT 1;
SELECT name FROM pg_prepared_statements;
DEALLOCATE find;
EXECUTE find(1);
SELECT id, name FROM item \gdesc

\set ON_ERROR_ROLLBACK on
BEGIN;
SET work_mem = '5MB';
SET LOCAL lock_timeout = '6s';
SET work_mem = 'nonsense';
COMMIT;
SELECT current_setting('work_mem'), current_setting('lock_timeout');
\set FETCH_COUNT 2
SELECT generate_series(1, 5);
\unset FETCH_COUNT

CREATE TEMP TABLE scratch AS SELECT 1 AS one;
TABLE scratch;
DISCARD ALL;
TABLE scratch;
SELECT current_setting('DateStyle'), current_setting('search_path'), current_setting('application_name');
DROP SCHEMA shell CASCADE;
