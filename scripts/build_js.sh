#!/usr/bin/env bash
# Builds the npm package into target/js/gistr-VERSION.tgz. It needs Node and Rust's wasm32-unknown-unknown target.
#
# $WASM_CARGO names another Cargo than the one on the path, such as conda-forge's.
set -euo pipefail
cd "$(dirname "$0")/.."
out=$PWD/target/js

(
  [ -z "${WASM_CARGO:-}" ] || PATH=$(dirname "$WASM_CARGO"):$PATH
  # The stack has room for the deepest nesting that the parsers allow.
  CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUSTFLAGS="-C target-feature=+simd128 -C link-arg=-zstack-size=16777216" \
    cargo build --locked --package gistr-wasm --target wasm32-unknown-unknown --release --target-dir "$out"
)
cargo run --locked --quiet --manifest-path js/bindgen/Cargo.toml --target-dir "$out/bindgen" -- \
  "$out/wasm32-unknown-unknown/release/gistr_wasm.wasm" js/wasm
cp LICENSE-* js/
npm pack --silent --pack-destination "$out" ./js
