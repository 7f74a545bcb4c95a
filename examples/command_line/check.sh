#!/usr/bin/env bash
# Checks a right and a wrong Adam from the command line, and leaves JUnit reports in FOLDER.
# It needs `unspiral`, and a `python3` with numpy, on PATH.
set -euo pipefail
out="${1:?usage: check.sh FOLDER}"
replay="$(dirname "$0")/replay.py"
mkdir -p "$out"

unspiral probe --out "$out/probe.npz" --overwrite

python3 "$replay" "$out/probe.npz" "$out/right.npz"
unspiral check "$out/right.npz" --optimizer adam:lr=0.001 --junit "$out/right.xml"

# Your own CI needs only the lines above. The rest shows a failure.
python3 "$replay" "$out/probe.npz" "$out/wrong.npz" --wrong
status=0
unspiral check "$out/wrong.npz" --optimizer adam:lr=0.001 --junit "$out/wrong.xml" || status=$?

# 1 is a failed check; 2 (bad input) and 3 (inconclusive) are not.
if [ "$status" != 1 ] || ! grep -q bias-off-by-one "$out/wrong.xml"; then
  echo "expected exit 1 and the diagnosis bias-off-by-one; the exit was $status" >&2
  exit 1
fi
echo "The right Adam passed, and the wrong one failed as it should."
