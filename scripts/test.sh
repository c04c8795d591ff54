#!/usr/bin/env bash
# Runs Cargo's tests, then builds the wheel and the npm package, and tests those, the servers and the docs with pytest.
#
#   scripts/test.sh [--all] [--from-git]
#
# --all       adds the slim build and the tests that download models, and needs all the tools that CI installs
# --from-git  builds the wheel from the last commit's git URL, and from nothing, as a user's pip would
set -euo pipefail
cd "$(dirname "$0")/.."
all= wanted= has_wasm=1 source=. build_folder=${CARGO_TARGET_DIR:-$PWD/target}
for flag; do
  case "$flag" in
    --all) all=--include-ignored ;;
    # Inside pip's clone: Cargo would take what it built from the commit for newer than the edits here.
    --from-git) source="git+file://$PWD" build_folder=target ;;
    *) sed -n '2,7s/^# \?//p' "$0" >&2; exit 2 ;;
  esac
done
if [ -z "$all" ]; then
  wanted="not llama_server"
  command -v java > /dev/null || { echo "no java, so Spark is not tested"; wanted="$wanted and not spark"; }
  command -v chromium > /dev/null || { echo "no chromium, so the page is not tested"; wanted="$wanted and not browser"; }
  rustc=${WASM_CARGO:+$(dirname "$WASM_CARGO")/}rustc
  if ! command -v npm > /dev/null || [ ! -d "$("$rustc" --print target-libdir --target wasm32-unknown-unknown)" ]; then
    echo "no npm, or no Rust target wasm32-unknown-unknown, so the npm package is not tested"
    wanted="$wanted and not javascript" has_wasm=
  fi
fi

here=$PWD/target/python
pip=("$here/venv/bin/pip" --quiet --disable-pip-version-check)
# Python's packages download while Cargo works.
{
  [ -x "$here/venv/bin/pip" ] || python3 -m venv "$here/venv"
  "${pip[@]}" install --no-compile -r python/tests/requirements.txt
  # Only its source is read, and running it would take PyTorch.
  "${pip[@]}" install --no-deps llmlingua==0.2.2
} &
installing=$!
trap wait EXIT

# The slim build goes first, since the tests in Python use the binary that was built last.
[ -z "$all" ] || cargo test --locked -p gistr -p gistr-cli -p gistr-command --no-default-features --no-fail-fast
cargo test --locked --workspace --no-fail-fast -- $all

if [ -n "$has_wasm" ]; then
  [ -d node_modules ] || npm ci --silent
  scripts/build_js.sh
fi

wait $installing
rm -rf "$here/wheels"
PATH=$here/venv/bin:$PATH CARGO_TARGET_DIR=$build_folder MATURIN_PEP517_ARGS="--profile dev" \
  "${pip[@]}" wheel --no-build-isolation --no-cache-dir --no-deps --wheel-dir "$here/wheels" "$source"
"${pip[@]}" install --force-reinstall --no-deps "$here"/wheels/*.whl
"$here/venv/bin/pytest" -m "$wanted"
