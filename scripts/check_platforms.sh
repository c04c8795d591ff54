#!/usr/bin/env bash
# Checks gistr for other machines, from x86-64 Debian or Ubuntu. It is not part of CI.
#
#   scripts/check_platforms.sh [arm] [windows] [macos]
#
# arm      cross-compiles for 64-bit Arm Linux, and runs the tests of the kernels, the models and the guarantees in QEMU
# windows  type-checks every crate and test for x86_64-pc-windows-msvc, and runs nothing
# macos    does the same for aarch64-apple-darwin, with and without Metal
#
# It installs Rust's other targets from conda-forge with micromamba, into target/platforms. `arm` also needs the
# packages qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross.
set -euo pipefail
cd "$(dirname "$0")/.."
here=$PWD/target/platforms
export CARGO_TARGET_DIR=$here/build CARGO_INCREMENTAL=0

# Puts the Rust of version $1, with the further targets that follow, first on the PATH.
use_rust() {
  local prefix=$here/rust-$1 targets=("${@:2}")
  [ -x "$prefix/bin/cargo" ] ||
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "rust=$1" "${targets[@]/#/rust-std-}"
  PATH=$prefix/bin:$PATH
  export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc
}

arm() {
  # conda-forge has no later Rust for this target.
  use_rust 1.94 aarch64-unknown-linux-gnu
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu"
  local test=(cargo test --locked --ignore-rust-version --target aarch64-unknown-linux-gnu --no-fail-fast
    --package={gistr,gistr-{autograd,embeddings,extract,kernels,pretrained,text,tokens,trainable}})
  # The skipped test starts its own executable, which needs an Arm kernel.
  QEMU_CPU=neoverse-n1 "${test[@]}" --tests -- --skip loads_without_the_hub
  # The int8 matmul has a kernel for CPUs without the dot-product instructions, and one for those with i8mm.
  for cpu in cortex-a72 max,sve=off; do QEMU_CPU=$cpu "${test[@]}" --tests -- int8 every_kernel linear_matches; done
}

# Runs Clippy for the target $1. The build scripts of the C libraries are skipped, since they need that system's SDK.
lint() {
  use_rust 1.96 x86_64-pc-windows-msvc aarch64-apple-darwin
  local ring
  ring=ring_core_$(cargo pkgid ring | sed 's/.*@//; s/\./_/g')_
  PYO3_NO_PYTHON=1 cargo clippy --locked --workspace --all-targets --keep-going --target "$@" \
    --config "target.$1.$ring.rustc-link-lib=[]" --config "target.$1.zstd.rustc-link-lib=[]" \
    --config "target.$1.mimalloc.rustc-link-lib=[]" -- -D warnings
}

parts=("$@")
[ ${#parts[@]} -gt 0 ] || parts=(arm windows macos)
for part in "${parts[@]}"; do
  case $part in
    arm) (arm) ;;
    windows) (lint x86_64-pc-windows-msvc) ;;
    macos) (lint aarch64-apple-darwin; lint aarch64-apple-darwin --features gistr-cli/metal) ;;
    *) sed -n '2,11s/^# \?//p' "$0" >&2; exit 2 ;;
  esac
done
