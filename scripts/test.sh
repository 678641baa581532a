#!/usr/bin/env bash
# ./dev test [--all] [--sanitize] [ctest arguments]
source "$(dirname "$0")/common.sh"

folder=build sanitize="" ctest_arguments=()
for argument; do
  case $argument in
    --all) export TAILRACE_TEST_ALL=1 ;;
    --sanitize) folder=build-sanitize sanitize=address,undefined ;;
    *) ctest_arguments+=("$argument") ;;
  esac
done

scripts/servers.sh installer >/dev/null
install_packages build servers mariadb test
scripts/servers.sh fetch &
fetching=$!
configure "$folder" -DTAILRACE_SANITIZE="$sanitize"
compile "$folder"
wait "$fetching"

# ctest skips its own clean-up when it is interrupted.
trap 'scripts/servers.sh release' EXIT
# Server tests mostly wait, so several share a core.
ctest --test-dir "$folder" --parallel $((3 * $(nproc))) --output-on-failure --no-tests=error "${ctest_arguments[@]}"
