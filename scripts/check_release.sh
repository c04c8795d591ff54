#!/usr/bin/env bash
# Checks what a release ships, from the last commit. Linux only, and not part of CI.
#
#   scripts/check_release.sh [binary] [wheel] [crates]
#
# binary  installs the command from the repository's git URL, and checks its size and its output outside the checkout
# wheel   builds the release wheel, audits it, and uses it in a new virtual environment
# crates  packages every crate, and builds each from its package
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD here=$PWD/target/release-check
max_binary_bytes=45000000
mkdir -p "$here"

# Runs the command in the arguments from an empty folder, on a question that takes the built-in models to answer.
try() {
  local folder
  folder=$(mktemp -d)
  cp samples/harbour.md "$folder"
  (cd "$folder" && "$@" harbour.md -q "can trucks get on?" -t 20 | grep Lorries)
  rm -r "$folder"
}

binary() {
  time cargo install --locked --force --git "file://$root" gistr-cli --root "$here"
  try "$here/bin/gistr"
  local bytes
  bytes=$(stat -c %s "$here/bin/gistr")
  echo "the binary has $bytes bytes"
  [ "$bytes" -le $max_binary_bytes ]
}

wheel() {
  rm -rf "$here/wheels"
  python3 -m venv --clear "$here/venv"
  "$here/venv/bin/pip" install --quiet 'maturin>=1.9,<2' auditwheel
  "$here/venv/bin/maturin" build --release --out "$here/wheels"
  "$here/venv/bin/auditwheel" show "$here"/wheels/*.whl | tr '\n' ' ' | grep 'consistent with .* platform tag: "manylinux'
  "$here/venv/bin/pip" install --quiet "$here"/wheels/*.whl
  try "$here/venv/bin/gistr"
}

crates() {
  CARGO_PROFILE_DEV_OPT_LEVEL=0 cargo package --locked --workspace --target-dir "$here/crates"
  for crate in "$here"/crates/package/*.crate; do
    [ "$(tar tzf "$crate" | grep -c '/LICENSE-\(MIT\|APACHE\)$')" -ge 1 ] || { echo "$crate has no licence" >&2; exit 1; }
    [ "$(stat -c %s "$crate")" -le $((10 << 20)) ] || { echo "$crate is too large for crates.io" >&2; exit 1; }
  done
}

parts=("$@")
[ ${#parts[@]} -gt 0 ] || parts=(binary wheel crates)
for part in "${parts[@]}"; do
  case $part in
    binary | wheel | crates) "$part" ;;
    *) sed -n '2,8s/^# \?//p' "$0" >&2; exit 2 ;;
  esac
done
