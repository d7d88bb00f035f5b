# shellcheck shell=bash
# Sourced by the other scripts: where things are.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export CUVET_BUILD=${CUVET_BUILD:-$root/build}
export CUVET_DEPS=${CUVET_DEPS:-$root/build/deps}
# The caller's own, which is the one that has PyTorch if any does.
python=$(command -v python3 || echo python3)
export python
export PATH=$CUVET_DEPS/venv/bin:$PATH
cd "$root" || exit
