-- What PL/Perl leaves in a session must stay with its client, and be gone for the next one.
\set ON_ERROR_STOP on
CREATE OR REPLACE FUNCTION bump() RETURNS int LANGUAGE plperl AS $$ return ++$_SHARED{count}; $$;
CREATE OR REPLACE FUNCTION become() RETURNS void LANGUAGE plperl AS $$
  # It's Perl, so this quote opens no string.
  spi_exec_query("SET app.perl = 'mine'");
$$;
SELECT coalesce(current_setting('app.perl', true), '');
SELECT become();
SELECT current_setting('app.perl');
SELECT current_setting('app.perl');
SELECT bump();
SELECT bump();
SELECT bump();
