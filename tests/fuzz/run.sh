#!/usr/bin/env bash
# run.sh uri|sizes|replies|images [FLAG...]: fuzzes one target for ten minutes. The flags go to libFuzzer.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
export CAPLV_FUZZ_TARGET=${1:?name a target: uri, sizes, replies or images}
shift
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$HOME/.cache/caplv-target}
work=$CARGO_TARGET_DIR/fuzz/$CAPLV_FUZZ_TARGET
export CAPLV_FUZZ_CORPUS=$work/corpus

(cd "$here/../.." && RUSTC_WORKSPACE_WRAPPER=$here/instrument.sh CARGO_INCREMENTAL=0 \
  cargo build --quiet --bin fuzz --features caplv-fuzz/libfuzzer)
exec "$CARGO_TARGET_DIR/debug/fuzz" -max_total_time=600 -max_len=8192 -timeout=20 -use_value_profile=1 \
  -print_final_stats=1 -artifact_prefix="$work/" "$@" "$CAPLV_FUZZ_CORPUS"
