#!/usr/bin/env bash
# Installs the peers, builds gistr, and prints the tables of docs/benchmarks.md.
#
#   benchmarks/run.sh DATA [PART]...
#
# DATA has a folder for each set; docs/benchmarks.md describes it. Results go to target/benchmarks, and the
# plot, which needs speed and quality, to docs. Run it on a machine that is doing nothing else.
# Without a PART, it runs speed, scale, quality, questions, key_points, structured and plot. The others take long:
# model_speed, model_quality and writers download 6 GB, and there are train_speed, train_length, train_presets and
# train_memory. baseline builds release 0.1, interfaces needs wrk and Java, and peers rewrites benchmarks/peers.json.
set -euo pipefail
[ $# -ge 1 ] || { sed -n '2,10s/^# \?//p' "$0" >&2; exit 2; }
data=$(cd "$1" && pwd)
parts=("${@:2}")
[ ${#parts[@]} -gt 0 ] || parts=(speed scale quality questions key_points structured plot)
cd "$(dirname "$0")/.."

# The peers are scored without gistr.
[ "${parts[*]}" = peers ] || cargo build --release --locked -p gistr-cli
# Builds release 0.1 from the repository's history.
build_baseline() {
  [ ! -x "$results/0.1/bin/gistr" ] || return 0
  cargo install --locked --git "file://$PWD" --rev 8201524 gistr-cli --root "$results/0.1"
}
# sumy sums over sets, whose order could otherwise break its ties differently in each run.
export PYTHONHASHSEED=0
results=target/benchmarks
[ -x "$results/venv/bin/pip" ] || python3 -m venv "$results/venv"
"$results/venv/bin/pip" install --quiet -r benchmarks/requirements.txt
for part in "${parts[@]}"; do
  case $part in
    model_* | train_* | peers) "$results/venv/bin/pip" install --quiet -r benchmarks/requirements-models.txt ;;
    interfaces) "$results/venv/bin/pip" install --quiet '.[spark]' ;;
  esac
  case $part in
    # Link-time optimization would run at the level of these crates, which is too low for the kernels.
    model_speed | train_*) CARGO_PROFILE_RELEASE_LTO=false cargo build --release --locked -p gistr-pretrained -p gistr-train --examples ;;
    baseline) build_baseline ;;
  esac
  "$results/venv/bin/python" "benchmarks/$part.py" "$data" --gistr target/release/gistr --results "$results"
done
