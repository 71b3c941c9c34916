-- A function that PL/Proxy runs in another session, which it opens with the given string.
CREATE EXTENSION plproxy;
CREATE SCHEMA remote;
CREATE FUNCTION remote.square(n int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN n * n; END';
GRANT USAGE ON SCHEMA remote TO PUBLIC;
SELECT format('CREATE FUNCTION square(n int) RETURNS int LANGUAGE plproxy AS %L',
              format('CONNECT %L; TARGET remote.square;', :'conninfo')) \gexec
