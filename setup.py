"""Build script for the Cython extensions. All other package configuration is in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from Cython.Compiler import Errors
from setuptools import Extension, setup

# A module is compiled if it has a .pxd file. A .pxd file without a module holds declarations only.
SOURCES = [path for path in sorted(Path("src").rglob("*.py")) if path.with_suffix(".pxd").exists()]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "infer_types": True,
    "legacy_implicit_noexcept": True,
    "auto_pickle": False,
    "binding": False,  # This omits the introspection code of Python functions, which is slow to compile.
}
# Suppress the warning that Cython emits for each `nogil` function that is implicitly `noexcept`.
Errors.LEVEL = 3
COMPILER_FLAGS = [] if os.name == "nt" else ["-O3", "-g0", "-fno-wrapv"]

extensions = [
    Extension(".".join(path.with_suffix("").parts[1:]), [str(path)], extra_compile_args=COMPILER_FLAGS)
    for path in SOURCES
]
# Cython's worker processes import this script.
if __name__ == "__main__":
    setup(
        options={"build_ext": {"parallel": True}},
        ext_modules=cythonize(
            extensions,
            nthreads=os.process_cpu_count() or 0,
            include_path=["src"],
            compiler_directives=DIRECTIVES,
            build_dir="build",
        ),
    )
