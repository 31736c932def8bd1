#!/bin/sh
# Joins archives into one object in which only vmprof_* is global, as in the shared libraries.
# Otherwise the linker would merge our copies of Boost's and fmt's templates with a host's own.
# usage: seal_objects.sh OUTPUT NM OBJCOPY LINK_COMMAND...
set -eu
output=$1 nm=$2 objcopy=$3
shift 3

"$@" -r -nostdlib -Wl,--force-group-allocation -o "$output"
# objcopy makes a "unique" symbol local only once it is weak. It also refuses an empty list.
"$nm" --portability "$output" | awk 'BEGIN { print "# unique" } $2 == "u" { print $1 }' \
  >"$output.unique"
"$objcopy" --weaken-symbols="$output.unique" "$output"
# A program's USDT probes and ours must share one base, or a tracer sets its traps a byte off.
"$objcopy" --wildcard --keep-global-symbol='vmprof_*' --keep-global-symbol=_.stapsdt.base \
  --localize-symbol='*_semaphore' "$output"
