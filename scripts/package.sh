#!/usr/bin/env bash
# ./dev package: leaves a .deb and a tarball under build/.
source "$(dirname "$0")/common.sh"

(($# == 0)) || die "package takes no arguments"
install_packages build package
configure build
compile build tailrace

# A package's folders take their modes from the umask.
umask 022
generators=TGZ
! command -v dpkg-shlibdeps >/dev/null || generators+=';DEB'
cpack --config build/CPackConfig.cmake -B build -G "$generators" >&2
find build -maxdepth 1 \( -name 'tailrace*.deb' -o -name 'tailrace*.tar.gz' \) -print
