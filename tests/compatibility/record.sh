#!/usr/bin/env bash
# Writes a release's profiles and lists of symbols, once, from a build of that release.
# usage: record.sh BUILD_FOLDER RELEASE_FOLDER
set -euo pipefail
build=$(realpath "$1")
release=$(realpath "$2")
vmprof=$build/tools/vmprof/vmprof
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

for library in src/vmprof/libvmprof src/vm_shim/lua/libvmprof-lua; do
  nm --dynamic --defined-only --just-symbols "$build/$library.so" | grep @ \
    >"$release/${library##*/}.symbols"
done

cp "$release/vm.c" .
cc -g -ffile-prefix-map="$scratch=." -I "$release" -I "$release/include" vm.c -o vm \
  "$build/src/vmprof/libvmprof.so" -Wl,-rpath,"$build/src/vmprof"
# A pipe keeps each flush as it was appended. Redaction keeps this machine's paths out.
mkfifo pipe.pb.gz
exec 3<>pipe.pb.gz
cat pipe.pb.gz >"$release/streamed.pb.gz" 3>&- &
./vm --trace=cpu,wall,native,alloc,heap,timeline,probes,causal --trace-rate=400 --trace-budget=off \
  --trace-speedups=50 --trace-redact='/*' --trace-redact='../*' --trace-out=pipe.pb.gz \
  --trace-out="$release/whole."{pb.gz,coz,folded} 200
exec 3>&-
wait

"$vmprof" run --trace=heap --trace-report=none --trace-rotate=0.2 --trace-out=%t.pb.gz -- lua5.4 -e \
  'kept = {} while os.clock() < 0.5 do kept[#kept + 1] = ("x"):rep(99) for _ = 1, 999 do end end'
parts=(2*.pb.gz)
cp "${parts[0]}" "$release/rotated-1.pb.gz"
cp "${parts[1]}" "$release/rotated-2.pb.gz"
