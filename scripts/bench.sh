#!/usr/bin/env bash
# ./dev bench [--scale N] [--rounds N] [WORKLOAD...]
source "$(dirname "$0")/common.sh"

install_packages build servers test
configure build
compile build tailrace bench

if [[ -z ${TAILRACE_TEST_SINK:-} ]]; then
  search=$(scripts/servers.sh run-dir)/bench-search
  trap 'scripts/servers.sh down bench-search' EXIT
  # The tests' server trades speed for a quick start; this one has the JVM's usual compiler.
  TAILRACE_SEARCH_JVM='-Xms2g -Xmx2g' scripts/servers.sh start opensearch-3 "$search"
  TAILRACE_TEST_SINK=http://127.0.0.1:$(<"$search/port")
  export TAILRACE_TEST_SINK
fi
build/bench "$@"
