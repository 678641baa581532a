#!/bin/sh
# Makes a fixture again: capture.sh NAME SQL_FILE... with $CLIENT set to a client's command line for root on a
# throwaway server that has GTIDs on. It writes NAME.binlog, and NAME.tsv with the rows that are left in the tables.
set -eu
name=$1
shift
sql() { $CLIENT --init-command='SET NAMES utf8mb4' --batch --skip-column-names --binary-as-hex "$@"; }

sql -e 'DROP DATABASE IF EXISTS shop; CREATE DATABASE shop CHARACTER SET utf8mb4; FLUSH BINARY LOGS'
file=$(sql -e 'SHOW BINARY LOGS' | tail -1 | cut -f1)
cat "$@" | sql shop
sql -e 'FLUSH BINARY LOGS'
cp "$(sql -e 'SELECT @@datadir')$file" "$name.binlog"
chmod 644 "$name.binlog"
for table in $(sql shop -e 'SHOW TABLES'); do
  sql shop -e "SET time_zone = '+00:00'; SELECT '$table', t.* FROM $table t ORDER BY id"
done >"$name.tsv"
