#!/usr/bin/env bash
# ./dev lint: clang-format, the layers, shellcheck and clang-tidy over everything, the tests included.
source "$(dirname "$0")/common.sh"

units=build/lint

write_unit() {
  local file
  for file in "${@:2}"; do
    # Every fuzzer has an entry point of this name.
    printf '#undef %s\n#define %s fuzz_%s\n#include "%s"\n' LLVMFuzzerTestOneInput{,} "$(basename "$file" .cpp)" "$file"
  done >"$1"
}

# clang-tidy spends most of its time in library headers, so it reads the files of a folder as one unit.
# The product is built that way too. Tests whose private names clash with an earlier file's go to a further unit.
tidy_folder() {
  local unit=$units/${1//\//_}.cpp pending=("$1"/*.cpp) together errors file status=0
  while ((${#pending[@]})); do
    together=("${pending[@]}") pending=()
    while write_unit "$unit" "${together[@]}" && [[ $1 == test/* ]] && ((${#together[@]} > 1)) &&
      ! errors=$(clang++ -fsyntax-only -ferror-limit=0 "${flags[@]}" "$unit" 2>&1); do
      local first=${together[0]} rest=("${together[@]:1}")
      together=("$first")
      for file in "${rest[@]}"; do
        if grep -q "$file:[0-9:]* error" <<<"$errors"; then pending+=("$file"); else together+=("$file"); fi
      done
      if ((${#together[@]} > ${#rest[@]})); then together=("$first") pending+=("${rest[@]}"); fi
    done
    clang-tidy --quiet --config-file=.clang-tidy --header-filter="^$PWD/(cmd|lib|protocol|test)/" "$unit" \
      -- "${flags[@]}" 2>&1 | sed '/ generated\.$/d' || status=1
  done
  return $status
}

if [[ ${1:-} == --tidy-folder ]]; then
  mapfile -t flags <"$units/flags"
  tidy_folder "$2"
  exit
fi

install_packages build lint
status=0

say clang-format
find cmd lib protocol test -name '*.[ch]pp' -exec clang-format --dry-run --Werror {} + || status=1

say layers
bash scripts/layers.sh || status=1

say shellcheck
shellcheck --external-sources --source-path=SCRIPTDIR dev .ci/run scripts/*.sh packaging/debian/* || status=1

say clang-tidy
configure "$units"
{
  printf '%s\n' -std=c++20 -w "-I$PWD"
  jq -r '.[].command' "$units/compile_commands.json" | sed 's/-isystem /-isystem/g' | xargs printf '%s\n' |
    grep -E '^-(D|isystem)' | sort -u
} >"$units/flags"
find cmd lib protocol test -name '*.cpp' -printf '%h\n' | sort -u |
  xargs -P "$(nproc)" -n 1 bash scripts/lint.sh --tidy-folder || status=1

((status == 0)) || say "Lint failed. For formatting, run: clang-format -i FILE"
exit $status
