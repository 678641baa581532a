#!/usr/bin/env bash
# Fails unless every include in the product points down the layers, and no folders include each other in a circle.
source "$(dirname "$0")/common.sh"

# From the top. Folders on one line do not know of each other.
layers='cmd
lib/app
lib/engine
lib/source lib/sink lib/state
lib/model
lib/document
lib/config
lib/base
protocol'

# Each line has a file and a header of ours that it includes.
includes=$(grep -rEo --include='*.[ch]pp' '^#include "[a-z_]+/[^"]+"' cmd lib protocol | sed 's/:#include "/ /; s/"$//')

awk -v layers="$layers" '
  function layer(path, parts) { split(path, parts, "/"); return parts[1] == "lib" ? "lib/" parts[2] : parts[1] }
  function kind(path, parts) { return split(path, parts, "/") > 3 ? parts[3] : "" }
  function complain(why) { print $1 " includes " $2 ", " why; failed = 1 }
  BEGIN {
    for (depth = split(layers, lines, "\n"); depth > 0; depth--)
      for (n = split(lines[depth], names, " "); n > 0; n--) depth_of[names[n]] = depth
  }
  { from = layer($1); to = layer($2) }
  !(from in depth_of) || !(to in depth_of) { complain("and one of them is in no layer"); next }
  from != to && depth_of[to] <= depth_of[from] { complain("which is not in a lower layer") }
  from == "lib/engine" && (to == "lib/source" || to == "lib/sink") && kind($2) != "" { complain("which is not an interface") }
  END { exit failed }' <<<"$includes" >&2

awk '{ sub("/[^/]+$", "", $1); sub("/[^/]+$", "", $2); print }' <<<"$includes" | sort -u | tsort >/dev/null
