#!/usr/bin/env bash
# ./dev hunt [SECONDS] [OPTION...]
source "$(dirname "$0")/common.sh"

servers=() previous=""
for argument; do
  [[ $previous != --server ]] || servers+=("$argument")
  previous=$argument
done
((${#servers[@]})) || servers=(mysql-8.4 mariadb postgresql)
[[ -n ${TAILRACE_TEST_SINK:-} ]] || servers+=(opensearch-3)

install_packages build servers test
configure build
if [[ -n ${TAILRACE_BINARY:-} ]]; then compile build hunt; else compile build tailrace hunt; fi

trap 'scripts/servers.sh release' EXIT
for kind in "${servers[@]}"; do scripts/servers.sh acquire "$kind"; done
build/hunt "$@"
