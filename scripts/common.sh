# shellcheck shell=bash
# Sourced by every script: messages, Debian packages and CMake. Leaves the shell at the root of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
PATH=$PATH:/usr/sbin

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'dev: %s\n' "$*" >&2
  exit 2
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    command -v sudo >/dev/null || die "sudo is missing; run this as root: $*"
    sudo "$@"
  fi
}

# install_packages GROUP...: installs what is missing of those groups of scripts/packages.txt.
install_packages() {
  local group package missing=()
  if ! command -v apt-get >/dev/null; then
    say "This system has no apt. scripts/packages.txt lists what is needed, by Debian's names."
    return
  fi
  for group; do
    while read -r package; do
      [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done < <(awk -v group="$group" '$1 == group { for (i = 2; i <= NF; i++) print $i }' scripts/packages.txt)
  done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# configure FOLDER [CMAKE OPTION...]
configure() {
  # Another compiler has other warnings, and those should not stop a build.
  local werror=OFF
  [[ $("${CXX:-g++}" -dumpversion) != 12 ]] || werror=ON
  CMAKE_GENERATOR=Ninja cmake -S . -B "$1" --log-level=WARNING -DTAILRACE_TESTS=ON -DTAILRACE_WERROR=$werror "${@:2}" >&2
}

# compile FOLDER [TARGET...]
compile() {
  local targets=("${@:2}")
  cmake --build "$1" --parallel "$(nproc)" --target "${targets[@]:-all}" >&2
}
