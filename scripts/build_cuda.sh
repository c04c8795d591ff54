#!/usr/bin/env bash
# Builds target/release/gistr with the CUDA back end, and checks what can be checked without a GPU. Linux only.
#
# It uses the toolkit in $CUDA_HOME, or else installs conda-forge's into target/cuda with micromamba.
# $CUDA_COMPUTE_CAP names the GPU's generation: 80 for an A100, 89 for an RTX 4090, and 90 (the default) for an H100.
set -euo pipefail
cd "$(dirname "$0")/.."

export CUDA_HOME=${CUDA_HOME:-$PWD/target/cuda} CUDA_COMPUTE_CAP=${CUDA_COMPUTE_CAP:-90}
if [ ! -x "$CUDA_HOME/bin/nvcc" ]; then
  micromamba create --yes --quiet --prefix "$CUDA_HOME" --channel conda-forge cuda-version=13.0 \
    cuda-nvcc cuda-cudart-dev cuda-driver-dev cuda-nvrtc-dev libcublas-dev libcurand-dev
fi
libraries=$CUDA_HOME/targets/$(uname -m)-linux/lib
export CUDA_PATH=${libraries%/lib} PATH=$PATH:$CUDA_HOME/bin NVCC_CCBIN=${NVCC_CCBIN:-/usr/bin/g++}
export LIBRARY_PATH=$libraries:$libraries/stubs LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

# The GPU does the work, so link-time optimization would only make each of these builds minutes longer.
export CARGO_PROFILE_RELEASE_LTO=false
# The same packages each time, so that Cargo builds their dependencies once.
flags=(--locked --release --features gistr-cli/cuda --package=gistr-{cli,train,autograd,trainable,kernels,pretrained})
cargo build "${flags[@]}" --bin gistr --example step_workload
gistr=${CARGO_TARGET_DIR:-target}/release/gistr
# The driver is opened at run time, so that this binary also starts where there is none.
if readelf --dynamic "$gistr" | grep 'libcuda\.so'; then
  echo "the binary needs the driver to start; see crates/kernels/src/device/cuda/driver.rs" >&2
  exit 1
fi
cargo test --locked --release --package gistr-kernels --features cuda --lib the_kernels_compile_without_a_gpu

if ! command -v nvidia-smi > /dev/null; then
  message=$("$gistr" train lreg --data - --out "$(mktemp -d)" --device cuda 2>&1 < /dev/null || true)
  grep 'driver.*is not installed' <<< "$message" || { echo "unexpected, without a driver: $message" >&2; exit 1; }
fi
echo "Built $gistr. Run it with LD_LIBRARY_PATH=$libraries"
