#!/usr/bin/env bash
# ./dev build: leaves an optimised build/tailrace.
source "$(dirname "$0")/common.sh"

(($# == 0)) || die "build takes no arguments"
install_packages build
configure build
compile build tailrace
say "Built build/tailrace"
