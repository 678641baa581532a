#!/usr/bin/env bash
# ./dev fuzz [SECONDS] [TARGET...]: runs each libFuzzer target of test/fuzz for that long.
source "$(dirname "$0")/common.sh"

seconds=${1:-60} targets=("${@:2}")
[[ $seconds =~ ^[1-9][0-9]*$ ]] || die "'$seconds' is not a number of seconds; try ./dev fuzz 60"
((${#targets[@]})) || mapfile -t targets < <(basename -s .cpp test/fuzz/*.cpp)

install_packages build fuzz
CXX=clang++ configure build-fuzz -DTAILRACE_SANITIZE=address,undefined -DCMAKE_CXX_FLAGS='-g -fsanitize=fuzzer-no-link'
compile build-fuzz "${targets[@]/#/fuzz_}"

for target in "${targets[@]}"; do
  # New inputs go to the first folder, so the seeds in the checkout stay as they are.
  corpus=("build-fuzz/corpus/$target") log=build-fuzz/$target.log
  mkdir -p "${corpus[0]}"
  [[ ! -d test/fuzz/corpus/$target ]] || corpus+=("test/fuzz/corpus/$target")
  if ! "build-fuzz/fuzz_$target" -max_total_time="$seconds" -timeout=10 -artifact_prefix="build-fuzz/$target-" \
    "${corpus[@]}" 2>"$log"; then
    tail -n 60 "$log" >&2
    exit 1
  fi
  say "$target: $(tail -n 1 "$log")"
done
