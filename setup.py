"""Adds the compiled kernels to the wheel, and tags it for this platform and any Python 3."""

import os
import shutil
import sys
import tempfile

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py


class BuildWithKernels(build_py):
    def run(self) -> None:
        package_directory = os.path.abspath(os.path.join(self.build_lib, "jmcode"))
        shutil.rmtree(package_directory, ignore_errors=True)  # Left by an earlier build.
        super().run()
        if self.editable_mode:  # The sources can change, so kernels compile on demand.
            return
        sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))
        from jmcode.runtime.precompilation import write_precompiled
        from jmcode.runtime.target import select_target

        target = select_target(os.environ.get("JMCODE_CPU"), checks_bounds=False)
        with tempfile.TemporaryDirectory() as cache_directory:
            os.environ.setdefault("JMCODE_CACHE_DIR", cache_directory)
            write_precompiled(os.path.join(package_directory, "precompiled"), target)


class PlatformDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class PlatformWheel(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]  # Kernels do not use Python's ABI.


setup(
    cmdclass={"build_py": BuildWithKernels, "bdist_wheel": PlatformWheel},
    distclass=PlatformDistribution,
)
