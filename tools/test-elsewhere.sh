#!/usr/bin/env bash
# test-elsewhere.sh WHERE [pytest's arguments] runs the tests in a copy under build/WHERE.
#
#   clang       needs clang
#   sanitizers  needs GCC's AddressSanitizer and UndefinedBehaviorSanitizer
#   python314   needs micromamba, and tests the wheel that `make wheels` writes
#   arm         the same, and needs aarch64-linux-gnu-gcc and qemu-aarch64
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
where=$1
shift
folder=$root/build/$where
mkdir -p "$folder"
find "$folder"/{lbl,tests} -name '*.py' -delete 2> /dev/null || true
git ls-files -z | xargs -0 cp --parents --update -t "$folder"
cd "$folder"
pytest=(-m pytest --numprocesses auto --maxprocesses 4)

wheel_for() {
    newest() { ls -t "$root"/dist/*"$1".whl 2> /dev/null | head -n 1; }
    local wheel sources=("$root"/{lbl,csrc,setup.py,pyproject.toml})
    wheel=$(newest "$1" || true)
    if [[ -z $wheel || -n $(find "${sources[@]}" -type f -newer "$wheel" ! -name '*.pyc') ]]; then
        make -C "$root" wheels >&2
    fi
    newest "$1"
}

# conda_python VERSION PLATFORM
conda_python() {
    [[ -d python ]] || micromamba create --quiet --yes --prefix ./python --channel conda-forge \
        --platform "$2" "python=$1"
}

case $where in
clang)
    CC=clang LDSHARED='clang -shared' make .venv/.built .venv/.test
    make test-kernels CC=clang
    .venv/bin/python "${pytest[@]}" "$@"
    ;;
sanitizers)
    LBL_SANITIZE=address,undefined LBL_OPTIMIZE=1 make .venv/.built .venv/.test
    make test-kernels CFLAGS='-O1 -fsanitize=address,undefined -fno-sanitize-recover=all'
    # matplotlib's exceptions need the second library. pytest's own capture would swallow a report.
    LD_PRELOAD=$(gcc -print-file-name=libasan.so):$(gcc -print-file-name=libstdc++.so) \
        ASAN_OPTIONS=detect_leaks=0 .venv/bin/python "${pytest[@]}" --capture=sys "$@"
    ;;
python314)
    wheel=$(wheel_for "$(uname -m)")
    conda_python 3.14 "linux-$(uname -m | sed s/x86_64/64/)"
    rm -rf lbl
    python/bin/python -m pip install --quiet --only-binary :all: "$wheel[test]"
    python/bin/python -m pip install --quiet --force-reinstall --no-deps "$wheel"
    PATH=$PWD/python/bin:$PATH python/bin/python "${pytest[@]}" "$@"
    ;;
arm)
    wheel=$(wheel_for aarch64)
    make test-kernels CC=aarch64-linux-gnu-gcc CFLAGS=-static EMULATOR=qemu-aarch64
    conda_python 3.11 linux-aarch64
    rm -rf lbl
    "${PYTHON:-python3}" -m pip install --quiet --upgrade --only-binary :all: --target packages \
        --python-version 3.11 --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
        "$wheel" gensim hypothesis pytest safetensors
    # An emulated Python cannot start another, so by default these are the tests of compiled code
    # that start no process. Under qemu's default CPU, numpy's own products go wrong.
    (($#)) || set -- tests/engine/test_update.py tests/tokens tests/subwords \
        tests/text/test_splitters.py tests/model/test_stored.py
    PYTHONPATH=packages qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu \
        python/bin/python -m pytest "$@"
    ;;
*)
    echo "unknown place: $where" >&2
    exit 2
    ;;
esac
