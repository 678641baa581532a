#!/usr/bin/env bash
# Real servers on loopback, for the tests, the demo and the benchmark.
#
#   up|down [KIND...]             start servers and keep them; stop them and remove their data
#   fetch [KIND...]               only install them; the kind `elastic-api` is Elastic's specification of its API
#   acquire KIND; release         start a server unless it is up; stop those that `acquire` started
#   start KIND FOLDER [FLAG...]   start a private server, on the data and port that FOLDER has from before
#   stop FOLDER [SIGNAL]          end it, and keep its data
#   run-dir; prefix KIND          print where the servers run, and where one is installed
#   installer                     print the conda client, or say how to get one
#
# A server's folder holds the files `kind`, `port`, `pid` and `log`, and for MySQL the socket `sock`.
source "$(dirname "$0")/common.sh"

declare -A conda_packages=(
  [etcd]="etcd=3.4.16"
  [kubernetes]="kubernetes-server=1.34.3 kubernetes-client=1.34.3 kubernetes-helm=4.2.0"
  [mysql-5.7]="mysql=5.7.20"
  [mysql-8.0]="mysql-server=8.0.33 mysql-client=8.0.33"
  [mysql-8.4]="mysql-server=8.4.2 mysql-client=8.4.2"
  [mysql-9.6]="mysql-server=9.6.0 mysql-client=9.6.0"
  [opensearch-2]="opensearch=2.19.1 openjdk=21"
  [opensearch-3]="opensearch=3.5.0"
  [postgresql]="postgresql=18"
)
default_kinds=(mysql-8.4 mariadb postgresql)
[[ -n ${TAILRACE_TEST_SINK:-} ]] || default_kinds+=(opensearch-3)
[[ -z ${TAILRACE_TEST_ALL:-} ]] || default_kinds+=(mysql-5.7 mysql-8.0 mysql-9.6 opensearch-2)

# OpenSearch and PostgreSQL refuse to run as root, and `nobody` cannot read root's home.
if ((EUID == 0)); then
  cache=/var/cache unprivileged=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
  umask 022
else
  cache=${XDG_CACHE_HOME:-$HOME/.cache} unprivileged=()
fi
env_dir=${TAILRACE_ENV_DIR:-$cache/tailrace}
# Outside the checkout, because the path of a socket must be short.
run_dir=${TAILRACE_RUN_DIR:-/tmp/tailrace-$EUID-$(cksum <<<"$PWD" | cut -d' ' -f1)}

installer() {
  local client
  for client in micromamba mamba conda; do command -v $client && return; done
  die "the servers come from conda-forge, and none of micromamba, mamba and conda is on PATH.
     micromamba is a single file: install it as the mamba project's \"Micromamba Installation\" page says, then try again."
}

prefix() { if [[ $1 == mariadb ]]; then echo /usr; else echo "$env_dir/$1"; fi; }

unpack() {
  mkdir -p "$2"
  (cd "$2" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$1" && dpkg-deb -x ./*.deb . && rm ./*.deb)
}

# The ed25519 plugin is packaged with MariaDB's system service, so it is unpacked and not installed.
fetch_mariadb() {
  install_packages mariadb
  [[ ! -e /usr/lib/mysql/plugin/auth_ed25519.so && ! -d $env_dir/mariadb/usr ]] || return 0
  unpack mariadb-server "$env_dir/mariadb"
}

# Its package would start a system service too.
fetch_pgbouncer() {
  install_packages pgbouncer
  [[ ! -d $env_dir/pgbouncer/usr ]] || return 0
  unpack pgbouncer "$env_dir/pgbouncer"
}

# Elastic ships the specification inside this npm package, whose versions follow those of Elasticsearch.
fetch_elastic_api() {
  local -A versions=([oldest]=8.15.3 [newest]=9.5.0)
  local folder=$env_dir/elastic-api name version work
  for name in "${!versions[@]}"; do
    version=${versions[$name]}
    [[ $(readlink "$folder/$name.json") != "$version.json" ]] || continue
    command -v npm >/dev/null || install_packages npm
    say "Fetching the API of Elasticsearch $version into $env_dir"
    mkdir -p "$folder"
    # Several tests may get here at once.
    work=$(mktemp -d "$folder/work.XXXXXX")
    (cd "$work" && npm pack --loglevel=error --ignore-scripts "@elastic/request-converter@$version" >/dev/null)
    tar -xzOf "$work"/*.tgz package/dist/schema.json >"$work/$version.json"
    ln -s "$version.json" "$work/$name.json"
    mv "$work/$version.json" "$work/$name.json" "$folder"
    rm -r "$work"
  done
}

fetch() {
  local kind client packages
  for kind; do
    if [[ $kind == mariadb || $kind == pgbouncer || $kind == elastic-api ]]; then
      "fetch_${kind/-/_}"
      continue
    fi
    read -ra packages <<<"${conda_packages[$kind]:-}"
    ((${#packages[@]})) || die "unknown server '$kind'; there are mariadb ${!conda_packages[*]}"
    # The history is written last, so an interrupted installation is done again.
    [[ ! -s $env_dir/$kind/conda-meta/history ]] || continue
    client=$(installer)
    say "Fetching $kind into $env_dir"
    rm -rf "${env_dir:?}/$kind"
    "$client" create -q -y -p "$env_dir/$kind" --override-channels -c conda-forge "${packages[@]}" >&2
  done
}

# Below the range that the kernel hands to clients, so that a restarted server finds its port still free.
free_port() {
  local port
  while port=$((10000 + SRANDOM % 20000)) && (: <>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do :; done
  echo "$port"
}

is_running() { [[ -f $1/pid ]] && grep -qaF "$1/" "/proc/$(<"$1/pid")/cmdline" 2>/dev/null; }

give_away() { ((EUID != 0)) || chown -R nobody "$folder"; }

# The functions below work on the `kind`, `folder`, `port` and `home` of `start`.
launch() { (cd "$folder" && exec setsid "$@" </dev/null >>log 2>&1) & echo $! >"$folder/pid"; }

start_mysql() {
  local server=$home/bin/mysqld own=(--loose-mysqlx=OFF)
  local base=(--no-defaults "--datadir=$folder/data" "--tmpdir=$folder" "--user=$(id -un)"
    "--lc-messages-dir=$home/share/mysql" --loose-innodb-redo-log-capacity=32M)
  if [[ $kind == mariadb ]]; then
    server=mariadbd own=()
    [[ ! -d $env_dir/mariadb/usr ]] || own=("--plugin-dir=$env_dir/mariadb/usr/lib/mysql/plugin")
    [[ -d $folder/data ]] || mariadb-install-db "${base[@]}" --auth-root-authentication-method=normal \
      --skip-test-db --skip-name-resolve >>"$folder/log" 2>&1 || failed
  elif [[ ! -d $folder/data ]]; then
    "$server" "${base[@]}" --initialize-insecure --innodb-flush-method=nosync >>"$folder/log" 2>&1 || failed
  fi
  # Whatever bears on the binlog and on logins stays as its maker ships it, but for row logging.
  launch "$server" "${base[@]}" "${own[@]}" "--port=$port" "--socket=$folder/sock" --bind-address=127.0.0.1 \
    --skip-name-resolve --log-bin=binlog --binlog-format=ROW "--server-id=$port" --max-allowed-packet=256M \
    --innodb-flush-log-at-trx-commit=2 --performance-schema=ON "$@"
  await "$home/bin/mysql" --no-defaults -uroot "--socket=$folder/sock" -e 'SELECT 1'
}

start_postgresql() {
  give_away
  [[ -d $folder/data ]] || (cd "$folder" && "${unprivileged[@]}" "$home/bin/initdb" --no-sync -U postgres -E UTF8 \
    --locale=C data >>log 2>&1) || failed
  launch "${unprivileged[@]}" "$home/bin/postgres" -D "$folder/data" -h 127.0.0.1 -p "$port" -k "$folder" \
    -c wal_level=logical "$@"
  await "$home/bin/pg_isready" -h 127.0.0.1 -p "$port"
}

# The flags are the port of a PostgreSQL, a user, and lines for the config.
start_pgbouncer() {
  printf '%s\n' "[databases]" "* = host=127.0.0.1 port=$1 user=$2" "[pgbouncer]" "listen_addr = 127.0.0.1" \
    "listen_port = $port" "unix_socket_dir =" "auth_type = any" "${@:3}" >"$folder/config.ini"
  give_away
  launch "${unprivileged[@]}" "$home/usr/sbin/pgbouncer" "$folder/config.ini"
  await grep -q 'process up' "$folder/log"
}

start_opensearch() {
  # Tests are over before the optimising compiler would pay for itself.
  local jvm=${TAILRACE_SEARCH_JVM:--Xms1g -Xmx1g -XX:TieredStopAtLevel=1}
  mkdir -p "$home/libexec/opensearch/plugins" "$folder"/{logs,tmp}
  if [[ ! -d $folder/config ]]; then
    cp -r "$home/libexec/opensearch/config" "$folder"
    # The installation is not writable, and that is where this log would go.
    sed -i '/gc\.log/d' "$folder/config/jvm.options"
  fi
  give_away
  launch "${unprivileged[@]}" env OPENSEARCH_JAVA_HOME="$home/lib/jvm" OPENSEARCH_PATH_CONF="$folder/config" \
    OPENSEARCH_TMPDIR="$folder/tmp" OPENSEARCH_JAVA_OPTS="$jvm" \
    "$home/libexec/opensearch/bin/opensearch" -Ediscovery.type=single-node -Enetwork.host=127.0.0.1 \
    "-Ehttp.port=$port" "-Etransport.port=$(free_port)" "-Epath.data=$folder/data" "-Epath.logs=$folder/logs" \
    -Ecluster.routing.allocation.disk.threshold_enabled=false "$@"
  await curl -fs --noproxy '*' "http://127.0.0.1:$port/_cluster/health?wait_for_status=yellow"
}

start_etcd() {
  local client=http://127.0.0.1:$port peer
  peer=http://127.0.0.1:$(free_port)
  launch "$home/bin/etcd" "--data-dir=$folder/data" "--listen-client-urls=$client" "--advertise-client-urls=$client" \
    "--listen-peer-urls=$peer" "--initial-advertise-peer-urls=$peer" "--initial-cluster=default=$peer"
  await curl -fs --noproxy '*' "$client/health"
}

# Only the API server, so no pod runs. The flag is the port of an etcd. Clients log in by the folder's `kubeconfig`.
start_kubernetes() {
  local token kubectl=("$home/bin/kubectl" "--kubeconfig=$folder/kubeconfig" "--cache-dir=$folder/cache")
  token=$(openssl rand -hex 16)
  (umask 077 && echo "$token,admin,admin,system:masters" >"$folder/tokens" && openssl genrsa -out "$folder/key" 2048)
  "${kubectl[@]}" config set-cluster test "--server=https://127.0.0.1:$port" >/dev/null
  "${kubectl[@]}" config set clusters.test.certificate-authority "$folder/apiserver.crt" >/dev/null
  "${kubectl[@]}" config set-credentials admin "--token=$token" >/dev/null
  "${kubectl[@]}" config set-context test --cluster=test --user=admin >/dev/null
  "${kubectl[@]}" config use-context test >/dev/null
  launch "$home/bin/kube-apiserver" "--etcd-servers=http://127.0.0.1:$1" "--secure-port=$port" "--cert-dir=$folder/" \
    --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --authorization-mode=RBAC \
    "--token-auth-file=$folder/tokens" --service-cluster-ip-range=10.0.0.0/24 --service-account-issuer=test \
    "--service-account-key-file=$folder/key" "--service-account-signing-key-file=$folder/key"
  await curl -fs --noproxy '*' --cacert "$folder/apiserver.crt" "https://127.0.0.1:$port/readyz"
}

failed() {
  tail -n 20 "$folder/log" >&2
  die "$kind did not start; its log is $folder/log"
}

await() {
  local deadline=$((SECONDS + 300))
  until "$@" >/dev/null 2>&1; do
    if ! kill -0 "$(<"$folder/pid")" 2>/dev/null || ((SECONDS > deadline)); then failed; fi
    sleep 0.2
  done
}

start() {
  local kind=$1 folder=$2 port home
  ! is_running "$folder" || return 0
  fetch "$kind"
  home=$(prefix "$kind")
  mkdir -p "$folder"
  echo "$kind" >"$folder/kind"
  [[ -f $folder/port ]] || free_port >"$folder/port"
  port=$(<"$folder/port")
  case $kind in
    opensearch-*) start_opensearch "${@:3}" ;;
    postgresql | pgbouncer | etcd | kubernetes) "start_$kind" "${@:3}" ;;
    *) start_mysql "${@:3}" ;;
  esac
}

stop() {
  is_running "$1" || return 0
  local signal=${2:-KILL}
  # A killed PostgreSQL would leave its children and shared memory behind.
  [[ $signal != KILL || $(<"$1/kind") != postgresql ]] || signal=QUIT
  kill -s "$signal" "$(<"$1/pid")"
  while is_running "$1"; do sleep 0.1; done
}

discard() {
  [[ -f $1/kind ]] || return 0
  stop "$1"
  rm -rf "$1"
}

make_run_dir() {
  mkdir -p "$run_dir"
  [[ -O $run_dir && ! -L $run_dir ]] || die "$run_dir belongs to someone else; set TAILRACE_RUN_DIR to another folder"
}

up() {
  local kind job jobs=()
  make_run_dir
  install_packages servers
  fetch "$@"
  for kind; do
    is_running "$run_dir/$kind" || discard "$run_dir/$kind"
    start "$kind" "$run_dir/$kind" &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do wait "$job"; done
  for kind; do say "$kind listens on 127.0.0.1:$(<"$run_dir/$kind/port")"; done
}

verb=${1:-}
shift || true
case $verb in
  up | fetch) if (($#)); then "$verb" "$@"; else "$verb" "${default_kinds[@]}"; fi ;;
  down) for name in "${@:-*}"; do for folder in "$run_dir"/$name; do discard "$folder"; done; done ;;
  acquire) is_running "$run_dir/$1" || { up "$1" && touch "$run_dir/$1/acquired"; } ;;
  release) for folder in "$run_dir"/*; do [[ ! -f $folder/acquired ]] || discard "$folder"; done ;;
  run-dir) make_run_dir && echo "$run_dir" ;;
  start | stop | prefix | installer) "$verb" "$@" ;;
  *) die "usage: ./dev servers up|down [KIND...], where KIND is one of: mariadb ${!conda_packages[*]}" ;;
esac
