#!/usr/bin/env bash
# Writes an sdist and a manylinux wheel for this machine into dist/, and on x86-64 one for Arm too if
# its cross compiler is installed. The wheels are built from the sdist, so that it is known to be whole.
set -euo pipefail
cd "$(dirname "$0")/.."
dist=$PWD/dist
tools=$PWD/build/wheel-tools
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"${PYTHON:-python3}" -m venv "$tools"
"$tools/bin/pip" install --quiet abi3audit 'auditwheel>=6.4' build patchelf twine
export PATH=$tools/bin:$PATH

# wheel ARCHITECTURE COMPILER
wheel() {
    mkdir "$scratch/$1"
    tar -xzf "$scratch"/*.tar.gz -C "$scratch/$1" --strip-components 1
    # Python's own LDSHARED may hold the paths of its installation.
    CC=$2 LDSHARED="$2 -shared -s" _PYTHON_HOST_PLATFORM=linux-$1 \
        python -m build --quiet --wheel --outdir "$scratch/$1/dist" "$scratch/$1"
    abi3audit --strict "$scratch/$1"/dist/*.whl
    auditwheel repair --wheel-dir "$dist" "$scratch/$1"/dist/*.whl
}

python -m build --quiet --sdist --outdir "$scratch"
mkdir -p "$dist"
cp "$scratch"/*.tar.gz "$dist"
wheel "$(uname -m)" "${CC:-cc}"
if [[ $(uname -m) == x86_64 ]] && command -v aarch64-linux-gnu-gcc > /dev/null; then
    # The limited API is the same on both, so this Python's headers serve. Debian keeps one of them
    # in a folder for each architecture.
    mkdir "$scratch/include"
    ln -s /usr/include/x86_64-linux-gnu "$scratch/include/aarch64-linux-gnu"
    CPPFLAGS="-I$scratch/include -idirafter /usr/include" wheel aarch64 aarch64-linux-gnu-gcc
else
    echo 'No wheel is cross-compiled for Arm, as that takes aarch64-linux-gnu-gcc.'
fi
twine check --strict "$dist"/*
