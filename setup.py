"""Builds the extension modules. LBL_SANITIZE=address,undefined makes a checking build, and
LBL_OPTIMIZE=1 one that compiles sooner and runs slower."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

SANITIZE = os.environ.get("LBL_SANITIZE")
CHECKS = [f"-fsanitize={SANITIZE}", "-fno-sanitize-recover=all", "-g"] if SANITIZE else []
LEVEL = f"-O{os.environ.get('LBL_OPTIMIZE', 3)}"
SPEED = [LEVEL, "-ffp-contract=fast", "-fno-math-errno", "-fno-wrapv", "-fvisibility=hidden"]
FLAGS = ["-g0", *SPEED, *CHECKS]
# One build serves Python 3.11 and all later versions.
OLDEST_PYTHON, OLDEST_TAG = "0x030B0000", "cp311"


def extension(source: Path) -> Extension:
    kernels = sorted(map(str, Path("csrc").glob("*.c"))) if source.stem == "_kernels" else []
    headers = sorted(map(str, Path("csrc").glob("*.h")))
    return Extension(
        ".".join(source.with_suffix("").parts),
        [str(source), *kernels],
        include_dirs=["csrc"],
        depends=headers if {"_engine", "_mpi"} & set(source.parts) else [],
        extra_compile_args=FLAGS,
        extra_link_args=CHECKS,
        define_macros=[("Py_LIMITED_API", OLDEST_PYTHON)],
        py_limited_api=True,
    )


setup(
    ext_modules=cythonize(
        [extension(source) for source in sorted(Path("lbl").rglob("*.pyx"))],
        build_dir="build/cython",
        compiler_directives={
            "language_level": 3,
            "auto_pickle": False,
            "boundscheck": bool(SANITIZE),
            "initializedcheck": bool(SANITIZE),
            "cdivision": True,
            "wraparound": False,
        },
    ),
    options={
        "build_ext": {"parallel": min(os.cpu_count() or 1, 8)},
        "bdist_wheel": {"py_limited_api": OLDEST_TAG},
    },
)
