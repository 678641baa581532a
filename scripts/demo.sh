#!/usr/bin/env bash
# ./dev demo [--keep]: syncs the shop of examples/shop from MySQL to OpenSearch, and changes it.
source "$(dirname "$0")/common.sh"

[[ $# == 0 || $* == --keep ]] || die "usage: ./dev demo [--keep]"
keep=$#

scripts/servers.sh installer >/dev/null
install_packages build servers
scripts/servers.sh fetch mysql-8.4 opensearch-3 &
fetching=$!
scripts/build.sh
wait "$fetching"

run=$(scripts/servers.sh run-dir)
bin=$(scripts/servers.sh prefix mysql-8.4)/bin
login=(--no-defaults -uroot "--socket=$run/demo-mysql/sock" --default-character-set=utf8mb4)
work=$run/demo-tailrace
config=$work/tailrace.toml

clean_up() { scripts/servers.sh down demo-tailrace demo-mysql demo-search; }

search() {
  curl -fs --noproxy '*' -X POST "$search_url/products/_refresh" >/dev/null &&
    curl -fs --noproxy '*' "$search_url/products/_search?q=name:kettle&sort=id" |
    jq -r '.hits.hits[]._source |
      [.name, .price, (if .rating then "\(.rating) stars" else "unrated" end), .brand.name, (.tags // [] | join(", "))] | @tsv'
}

# padded WIDTH TEXT: counts characters, where printf counts bytes.
padded() {
  local LC_ALL=C.UTF-8
  printf '%s%*s' "$2" $(($1 - ${#2})) ''
}

# show_when PATTERN: prints the search results, as soon as they match.
show_when() {
  local deadline=$((SECONDS + 60)) results name price rating brand tags
  # shellcheck disable=SC2053 # The argument is a pattern.
  until results=$(search) && [[ $results == $1 ]]; do
    if ((SECONDS > deadline)); then
      cat "$work/log" >&2
      die "the change did not arrive"
    fi
    sleep 0.1
  done
  printf '  search for "kettle":\n'
  while IFS=$'\t' read -r name price rating brand tags; do
    printf '    %s %7s  %9s  %s %s\n' "$(padded 18 "$name")" "$price" "$rating" "$(padded 20 "$brand")" "$tags"
  done <<<"$results"
}

# change SQL PATTERN
change() {
  printf '\nmysql> %s;\n' "$1"
  "$bin/mysql" "${login[@]}" shop -e "$1"
  show_when "$2"
}

clean_up
trap clean_up EXIT
say "Starting MySQL and OpenSearch on loopback"
scripts/servers.sh start opensearch-3 "$run/demo-search" &
starting=$!
scripts/servers.sh start mysql-8.4 "$run/demo-mysql"
wait "$starting"
MYSQL_PORT=$(<"$run/demo-mysql/port") SEARCH_PORT=$(<"$run/demo-search/port")
export MYSQL_PORT SEARCH_PORT MYSQL_PASSWORD=demo
search_url=http://127.0.0.1:$SEARCH_PORT

# With `kind` and `pid` in its folder, the service is stopped like a server.
mkdir "$work"
echo tailrace >"$work/kind"
cp examples/shop/tailrace.toml "$config"
"$bin/mysql" "${login[@]}" <examples/shop/shop.sql

say "mysqldump --single-transaction --source-data=2 shop > shop.sql"
"$bin/mysqldump" "${login[@]}" --single-transaction --source-data=2 shop >"$work/shop.sql"
say "tailrace backfill --dump shop.sql"
build/tailrace backfill -c "$config" --dump "$work/shop.sql"
say "tailrace sync"
setsid build/tailrace sync -c "$config" </dev/null >"$work/log" 2>&1 &
echo $! >"$work/pid"
disown
show_when '*stars*Millbrook*stars*Kawa*stars*outdoors*'

change "UPDATE product SET price = 59 WHERE name = 'Copper kettle'" '*59*'
change "INSERT INTO review (product_id, stars) VALUES (1, 5)" '*4.5 stars*'
change "INSERT INTO product_tag VALUES (1, 5)" '*sale*'
change "UPDATE brand SET name = 'Kawa Ironworks' WHERE id = 2" '*Ironworks*'
change "INSERT INTO product (brand_id, name, price, cost) VALUES (1, 'Glass kettle', 35, 12)" '*Glass*'
change "UPDATE product SET discontinued_at = NOW() WHERE name = 'Camping kettle'" '!(*Camping*)'

echo
say "tailrace verify"
build/tailrace verify -c "$config"

((keep)) || exit 0
trap - EXIT
cat <<TEXT

Everything is still running.
  Change rows  $bin/mysql ${login[*]} shop
  Search       curl '$search_url/products/_search?q=kettle&pretty'
  Read the log tail -f $work/log
  Ask tailrace MYSQL_PORT=$MYSQL_PORT SEARCH_PORT=$SEARCH_PORT MYSQL_PASSWORD=demo build/tailrace status -c $config
  Stop it all  ./dev servers down
TEXT
