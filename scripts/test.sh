#!/usr/bin/env bash
# Runs Cargo's tests, then builds the wheel and tests it, the servers and the docs with pytest.
#
#   scripts/test.sh [--all]
#
# --all adds the tests that download models, needs Java and Chromium, and builds the wheel from the last commit.
set -euo pipefail
cd "$(dirname "$0")/.."
cargo_flags=() source=. wanted=
case "${1-}" in
  # From a git URL, which shows that nothing the build needs is left uncommitted.
  --all) cargo_flags=(--include-ignored) source="git+file://$PWD" ;;
  "")
    command -v java > /dev/null || { echo "no java, so Spark is not tested"; wanted="not spark"; }
    command -v chromium > /dev/null || { echo "no chromium, so the page is not tested"; wanted="${wanted:+$wanted and }not browser"; }
    ;;
  *) sed -n '2,6s/^# \?//p' "$0" >&2; exit 2 ;;
esac

cargo test --locked --workspace --no-fail-fast -- ${cargo_flags[@]+"${cargo_flags[@]}"}

here=$PWD/target/python
[ -x "$here/venv/bin/pip" ] || python3 -m venv "$here/venv"
pip=("$here/venv/bin/pip" --quiet --disable-pip-version-check)
"${pip[@]}" install --no-compile -r python/tests/requirements.txt
# Only its source is read, and running it would take PyTorch.
"${pip[@]}" install --no-deps llmlingua==0.2.2
rm -rf "$here/wheels"
PATH=$here/venv/bin:$PATH CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target} MATURIN_PEP517_ARGS="--profile dev" \
  "${pip[@]}" wheel --no-build-isolation --no-cache-dir --no-deps --wheel-dir "$here/wheels" "$source"
"${pip[@]}" install --force-reinstall --no-deps "$here"/wheels/*.whl
"$here/venv/bin/pytest" -m "$wanted"
