#!/usr/bin/env bash
# ./dev test [--all] [--sanitize[=address|thread]] [ctest arguments]
source "$(dirname "$0")/common.sh"

builds=(plain) ctest_arguments=()
for argument; do
  case $argument in
    --all) export TAILRACE_TEST_ALL=1 ;;
    --sanitize) builds=(address thread) ;;
    --sanitize=address | --sanitize=thread) builds=("${argument#*=}") ;;
    *) ctest_arguments+=("$argument") ;;
  esac
done
declare -A sanitizers=([plain]="" [address]="address,undefined" [thread]=thread)

scripts/servers.sh installer >/dev/null
install_packages build servers mariadb test
(scripts/servers.sh fetch && scripts/servers.sh fetch elastic-api etcd kubernetes opensearch-2) &
fetching=$!
# ctest skips its own clean-up when it is interrupted.
trap 'scripts/servers.sh release' EXIT

for build in "${builds[@]}"; do
  folder=build
  [[ $build == plain ]] || folder=build-$build
  configure "$folder" -DTAILRACE_SANITIZE="${sanitizers[$build]}"
  compile "$folder"
  wait "$fetching"

  # Reports go to files, because many tests kill the program or expect it to fail.
  reports=$PWD/$folder/sanitizer-reports
  rm -rf "$reports" && mkdir "$reports"
  export ASAN_OPTIONS=log_path=$reports/address TSAN_OPTIONS=log_path=$reports/thread
  status=0
  # Server tests mostly wait, so several share a core.
  ctest --test-dir "$folder" --parallel $((3 * $(nproc))) --output-on-failure --no-tests=error "${ctest_arguments[@]}" ||
    status=$?
  if [[ -n $(ls "$reports") ]]; then
    cat "$reports"/* >&2
    die "a sanitizer has found a fault; its reports are above, and in $reports"
  fi
  ((status == 0)) || exit $status
done
