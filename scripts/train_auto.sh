#!/usr/bin/env bash
# Rebuilds the weights of the method `auto` from a data folder.
#
#   scripts/train_auto.sh DATA [OUT [SET...]]
#
# DATA has a folder for each set, with train*.jsonl.gz and valid.jsonl.gz; docs/model-card.md names the
# sets. OUT is crates/extract/model by default, which the next build embeds. Naming some of the sets
# trains on those alone. Run it again to go on after an interruption. GISTR names the binary to use,
# and STEPS the length of the run.
set -euo pipefail
[ $# -ge 1 ] || { sed -n '2,9s/^# \?//p' "$0" >&2; exit 2; }
root=$(cd "$(dirname "$0")/.." && pwd)
data=$1
out=${2:-$root/crates/extract/model}
sets=("${@:3}")
[ ${#sets[@]} -gt 0 ] || sets=(cnndm cnn scitldr scisummnet klexikon neus wikigen viwikisum qmsum squality nq20 orangesum_fr)

if [ -z "${GISTR:-}" ]; then
  cargo build --release --locked --manifest-path "$root/Cargo.toml" -p gistr-cli
  GISTR=$root/target/release/gistr
fi

# A set is drawn from by the square root of its size, so its shards must be one file.
joined=$(mktemp -d)
trap 'rm -r "$joined"' EXIT
train=() valid=()
for set in "${sets[@]}"; do
  cat "$data/$set"/train*.jsonl.gz > "$joined/$set.jsonl.gz"
  train+=("$joined/$set.jsonl.gz")
  valid+=("$data/$set/valid.jsonl.gz")
done

mode=--overwrite
[ ! -e "$out/checkpoint.safetensors" ] || mode=--resume
"$GISTR" train salience --data "${train[@]}" --valid "${valid[@]}" --out "$out" --steps "${STEPS:-6000}" --seed 0 "$mode"
# The log and its plot do not belong in the source tree.
[ -n "${2:-}" ] || rm -f "$out/metrics.jsonl" "$out/loss.svg"
