#!/usr/bin/env bash
# Installs the wheel on each Python given, such as `3.11 3.15`, and generates both starter projects with it.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# From a copy of the tracked files, so that nothing left in build/ gets into the wheel.
git ls-files -z | tar --null --files-from - -cf "$scratch/source.tar"
mkdir "$scratch/source"
tar -xf "$scratch/source.tar" -C "$scratch/source"
"${PYTHON:-python3}" -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$scratch" "$scratch/source"

for version in "$@"; do
  prefix=$scratch/python-$version
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "python=$version" pip
  "$prefix/bin/python" -m pip install --quiet --disable-pip-version-check --only-binary :all: "$scratch"/trainops-*.whl
  "$prefix/bin/python" --version
  "$prefix/bin/trainops" init "$prefix/starter" > /dev/null
  "$prefix/bin/trainops" init --minimal "$prefix/minimal" > /dev/null
  (cd "$prefix/starter" && "$prefix/bin/trainops" generate && "$prefix/bin/trainops" policy test)
  (cd "$prefix/minimal" && "$prefix/bin/trainops" generate)
done
