#!/usr/bin/env bash
# Installs the peers, builds gistr, and prints the tables of docs/benchmarks.md.
#
#   benchmarks/run.sh DATA [speed|scale|quality|plot|model_speed|model_quality|train_speed|train_length|doors]...
#
# DATA has a folder for each set; docs/benchmarks.md describes it. Results go to target/benchmarks, and the
# plot, which needs speed and quality, to docs. Run it on a machine that is doing nothing else.
# The two parts with pretrained models download 6 GB and take over an hour, so they run only when named, as
# the two on training do, and doors, which needs wrk and Java.
set -euo pipefail
[ $# -ge 1 ] || { sed -n '2,9s/^# \?//p' "$0" >&2; exit 2; }
data=$(cd "$1" && pwd)
parts=("${@:2}")
[ ${#parts[@]} -gt 0 ] || parts=(speed scale quality plot)
cd "$(dirname "$0")/.."

cargo build --release --locked -p gistr-cli -p gistr-pretrained -p gistr-train --bins --examples
results=target/benchmarks
[ -x "$results/venv/bin/pip" ] || python3 -m venv "$results/venv"
"$results/venv/bin/pip" install --quiet -r benchmarks/requirements.txt
for part in "${parts[@]}"; do
  [[ $part != model_* && $part != train_* ]] || "$results/venv/bin/pip" install --quiet -r benchmarks/requirements-models.txt
  [[ $part != doors ]] || "$results/venv/bin/pip" install --quiet '.[spark]'
  "$results/venv/bin/python" "benchmarks/$part.py" "$data" --gistr target/release/gistr --results "$results"
done
