-- Lets the role pgweir_auth look up passwords without being able to read pg_authid.
--
-- Run it as a superuser in the database that auth_dbname names, give the role a password, and set
--   auth_user = pgweir_auth
--   auth_query = SELECT username, password FROM pgweir.lookup_password($1)
--
-- The schema must not exist yet: whoever owned it could replace the function.

BEGIN;

DO $$
BEGIN
  CREATE ROLE pgweir_auth LOGIN;
EXCEPTION WHEN duplicate_object THEN
  NULL;
END
$$;

CREATE SCHEMA pgweir;

-- Superusers and replication roles are left out, so that their hashes never leave PostgreSQL.
CREATE FUNCTION pgweir.lookup_password(wanted text)
RETURNS TABLE (username name, password text)
LANGUAGE sql STABLE STRICT SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
AS $$
  SELECT rolname, rolpassword
  FROM pg_catalog.pg_authid
  WHERE rolname = wanted::name
    AND rolcanlogin
    AND NOT rolsuper
    AND NOT rolreplication
    AND (rolvaliduntil IS NULL OR rolvaliduntil > now())
$$;

REVOKE ALL ON FUNCTION pgweir.lookup_password(text) FROM PUBLIC;
GRANT USAGE ON SCHEMA pgweir TO pgweir_auth;
GRANT EXECUTE ON FUNCTION pgweir.lookup_password(text) TO pgweir_auth;

COMMIT;
