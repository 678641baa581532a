-- The output of release 1's `tailrace triggers print`, and the reader as its first sync left it.
BEGIN;
SET LOCAL lock_timeout = '2s';

CREATE SCHEMA IF NOT EXISTS tailrace;

-- An insert has no old_keys and a delete no new_keys. With neither, any row may have changed.
CREATE TABLE IF NOT EXISTS tailrace.queue (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  changed_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  schema_name text NOT NULL,
  table_name text NOT NULL,
  old_keys jsonb,
  new_keys jsonb
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);

-- The one state that takes entries from the queue. Its turn rises when another takes over.
CREATE TABLE IF NOT EXISTS tailrace.reader (state bigint, pid integer, turn bigint NOT NULL DEFAULT 0);
INSERT INTO tailrace.reader (state) SELECT NULL WHERE NOT EXISTS (SELECT FROM tailrace.reader);

GRANT USAGE ON SCHEMA tailrace TO "@DATABASE@";
GRANT SELECT, DELETE ON tailrace.queue TO "@DATABASE@";
GRANT SELECT, UPDATE ON tailrace.reader TO "@DATABASE@";

CREATE OR REPLACE FUNCTION tailrace.record_46b1d9bb4d4d74fe() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' SET DateStyle = 'ISO' SET IntervalStyle = 'postgres' SET bytea_output = 'hex' SET extra_float_digits = 3
AS $body$
DECLARE
  names CONSTANT text[] := ARRAY['id']::text[];
  old_values text[];
  new_values text[];
BEGIN
  IF TG_LEVEL = 'ROW' THEN
    BEGIN
      old_values := ARRAY[CASE WHEN num_nulls(OLD."id") = 0 THEN format('%s', OLD."id") END]::text[];
      new_values := ARRAY[CASE WHEN num_nulls(NEW."id") = 0 THEN format('%s', NEW."id") END]::text[];
    EXCEPTION WHEN OTHERS THEN
      -- A session keeps its plans when a column is retyped, so make a new one. Where a column is gone, record none.
      BEGIN
        EXECUTE 'SELECT ARRAY[CASE WHEN num_nulls(($1)."id") = 0 THEN format(''%s'', ($1)."id") END]::text[], ARRAY[CASE WHEN num_nulls(($2)."id") = 0 THEN format(''%s'', ($2)."id") END]::text[]' INTO old_values, new_values USING OLD, NEW;
      EXCEPTION WHEN OTHERS THEN
        old_values := NULL;
      END;
    END;
  END IF;
  INSERT INTO tailrace.queue (schema_name, table_name, old_keys, new_keys) VALUES ('public', 'bin',
    CASE WHEN TG_OP <> 'INSERT' THEN jsonb_object(names, old_values) END,
    CASE WHEN TG_OP <> 'DELETE' THEN jsonb_object(names, new_values) END);
  -- A transaction that has notified cannot be prepared.
  IF current_setting('max_prepared_transactions') = '0' THEN
    PERFORM pg_notify('tailrace', '');
  END IF;
  RETURN NULL;
END
$body$;
DROP TRIGGER IF EXISTS tailrace_rows ON "public"."bin";
DROP TRIGGER IF EXISTS tailrace_truncate ON "public"."bin";
CREATE TRIGGER tailrace_rows AFTER INSERT OR UPDATE OR DELETE ON "public"."bin" FOR EACH ROW EXECUTE FUNCTION tailrace.record_46b1d9bb4d4d74fe();
CREATE TRIGGER tailrace_truncate AFTER TRUNCATE ON "public"."bin" EXECUTE FUNCTION tailrace.record_46b1d9bb4d4d74fe();
ALTER TABLE "public"."bin" ENABLE ALWAYS TRIGGER tailrace_rows, ENABLE ALWAYS TRIGGER tailrace_truncate;

CREATE OR REPLACE FUNCTION tailrace.record_da01325d58d1c4b3() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' SET DateStyle = 'ISO' SET IntervalStyle = 'postgres' SET bytea_output = 'hex' SET extra_float_digits = 3
AS $body$
DECLARE
  names CONSTANT text[] := ARRAY['id']::text[];
  old_values text[];
  new_values text[];
BEGIN
  IF TG_LEVEL = 'ROW' THEN
    BEGIN
      old_values := ARRAY[CASE WHEN num_nulls(OLD."id") = 0 THEN format('%s', OLD."id") END]::text[];
      new_values := ARRAY[CASE WHEN num_nulls(NEW."id") = 0 THEN format('%s', NEW."id") END]::text[];
    EXCEPTION WHEN OTHERS THEN
      -- A session keeps its plans when a column is retyped, so make a new one. Where a column is gone, record none.
      BEGIN
        EXECUTE 'SELECT ARRAY[CASE WHEN num_nulls(($1)."id") = 0 THEN format(''%s'', ($1)."id") END]::text[], ARRAY[CASE WHEN num_nulls(($2)."id") = 0 THEN format(''%s'', ($2)."id") END]::text[]' INTO old_values, new_values USING OLD, NEW;
      EXCEPTION WHEN OTHERS THEN
        old_values := NULL;
      END;
    END;
  END IF;
  INSERT INTO tailrace.queue (schema_name, table_name, old_keys, new_keys) VALUES ('public', 't',
    CASE WHEN TG_OP <> 'INSERT' THEN jsonb_object(names, old_values) END,
    CASE WHEN TG_OP <> 'DELETE' THEN jsonb_object(names, new_values) END);
  -- A transaction that has notified cannot be prepared.
  IF current_setting('max_prepared_transactions') = '0' THEN
    PERFORM pg_notify('tailrace', '');
  END IF;
  RETURN NULL;
END
$body$;
DROP TRIGGER IF EXISTS tailrace_rows ON "public"."t";
DROP TRIGGER IF EXISTS tailrace_truncate ON "public"."t";
CREATE TRIGGER tailrace_rows AFTER INSERT OR UPDATE OR DELETE ON "public"."t" FOR EACH ROW EXECUTE FUNCTION tailrace.record_da01325d58d1c4b3();
CREATE TRIGGER tailrace_truncate AFTER TRUNCATE ON "public"."t" EXECUTE FUNCTION tailrace.record_da01325d58d1c4b3();
ALTER TABLE "public"."t" ENABLE ALWAYS TRIGGER tailrace_rows, ENABLE ALWAYS TRIGGER tailrace_truncate;

COMMIT;
UPDATE tailrace.reader SET state = 1146730992, turn = 1;
