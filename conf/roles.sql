-- Paddock's database and its two roles. Run as a superuser; running it again changes nothing.
--   psql -v ON_ERROR_STOP=1 -f conf/roles.sql
-- Then give each role a password (\password ROLE) or a peer mapping.
--
-- paddock_owner migrates and backs up, so it must see every tenant's rows.
-- paddock_app serves requests, and row-level security binds it.

\if :{?database}
\else
  \set database paddock
\endif

SELECT 'CREATE ROLE paddock_owner LOGIN BYPASSRLS'
WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = 'paddock_owner') \gexec
SELECT 'CREATE ROLE paddock_app LOGIN NOSUPERUSER NOBYPASSRLS'
WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = 'paddock_app') \gexec
SELECT format('CREATE DATABASE %I OWNER paddock_owner ENCODING UTF8 TEMPLATE template0', :'database')
WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = :'database') \gexec

REVOKE ALL ON DATABASE :"database" FROM PUBLIC;
GRANT CONNECT ON DATABASE :"database" TO paddock_app;

\connect :"database"
ALTER DEFAULT PRIVILEGES FOR ROLE paddock_owner
  GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO paddock_app;
ALTER DEFAULT PRIVILEGES FOR ROLE paddock_owner GRANT USAGE ON SEQUENCES TO paddock_app;
ALTER DEFAULT PRIVILEGES FOR ROLE paddock_owner GRANT USAGE ON SCHEMAS TO paddock_app;
