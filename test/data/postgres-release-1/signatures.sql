-- The checkpoint's signatures hold object and transaction ids, so no file can keep them. The inner query is release 1's.
WITH signature (schema_name, table_name, part, value) AS (
  WITH RECURSIVE named AS (
    SELECT c.oid, n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN (VALUES ('public', 'bin'), ('public', 't')) wanted (nspname, relname) ON n.nspname = wanted.nspname::name AND c.relname = wanted.relname::name
  ), family (root, member) AS (
    SELECT oid, oid FROM named UNION SELECT root, inhrelid FROM family JOIN pg_inherits ON inhparent = member
  )
  SELECT nspname, named.relname, '', left(encode(sha256(string_agg(concat_ws(' ', concat('tailrace.queue'::regclass::oid, '/1'), member,
      CASE WHEN member <> root THEN c.relfilenode END,
      ARRAY(SELECT t.xmin::text FROM pg_trigger t WHERE tgrelid = member AND tgname ~ '^tailrace_' ORDER BY tgname),
      ARRAY(SELECT indkey::text FROM pg_index WHERE indrelid = member AND indisunique AND indisvalid AND (indisprimary
            OR NOT EXISTS (SELECT FROM pg_index WHERE indrelid = member AND indisprimary)) ORDER BY 1)),
    ',' ORDER BY member)::bytea), 'hex'), 16)
  FROM named JOIN family ON root = named.oid JOIN pg_class c ON c.oid = member GROUP BY 1, 2
  UNION ALL
  SELECT nspname, relname, attname, concat_ws(' ', a.xmin,
    (SELECT sum(e.xmin::text::int8) FROM pg_enum e WHERE enumtypid IN (t.oid, t.typelem, t.typbasetype)))
  FROM named JOIN pg_attribute a ON attrelid = named.oid AND attnum > 0 AND NOT attisdropped
  JOIN pg_type t ON t.oid = atttypid
)
SELECT json_agg(json_build_array(json_build_object('database', schema_name, 'table', table_name), parts))::jsonb
FROM (SELECT schema_name, table_name, json_object_agg(part, value) parts FROM signature GROUP BY 1, 2) tables;
