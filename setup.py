"""What pyproject.toml cannot say: the C extension, and the folders that ship inside the package."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_ext import build_ext

# Top-level folders, by their names in the wheel. `wringerx.bundled` finds them in either place.
BUNDLED = {
    ".".join(("wringerx", *folder.parts)): folder.as_posix()
    for name in ("predicates", "injection", "examples")
    for folder in Path().glob(f"{name}/**/")
    if folder.name != "__pycache__"
}


class BuildOnAllCores(build_ext):
    """Setuptools compiles an extension's sources one after another."""

    def build_extension(self, extension):
        compile_some = self.compiler.compile

        def compile_all(sources, **options):
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                return list(pool.map(lambda source: compile_some([source], **options)[0], sources))

        self.compiler.compile = compile_all
        super().build_extension(extension)


setup(
    cmdclass={"build_ext": BuildOnAllCores},
    packages=[*find_packages(include=["wringerx*"]), *BUNDLED],
    package_dir={"wringerx": "wringerx", **BUNDLED},
    include_package_data=False,
    package_data={
        "": ["*.toml", "*.scm", "*.html", "*.css", "*.js", "*.pyi", "py.typed"],
        **{package: ["*"] for package in BUNDLED},
    },
    cffi_modules=["wringerx/native/build.py:builder"],
)
