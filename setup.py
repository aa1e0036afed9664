"""Ships this repository's own project inside the package, for `trainops init`. The rest is in pyproject.toml."""

import compileall
import os
import runpy

from setuptools import setup
from setuptools.command.build_py import build_py

starter = runpy.run_path("generator/trainops/_project/scaffold.py")


class BuildWithStarter(build_py):
    def run(self):
        super().run()
        if self.editable_mode:
            # pip compiles what it copies, and it copies nothing here. Without bytecode a run starts three times slower.
            compileall.compile_dir("generator", quiet=1)
            return
        for path in starter["project_files"](os.curdir):
            target = os.path.join(self.build_lib, "trainops", "_project", starter["SHIPPED"], path)
            self.mkpath(os.path.dirname(target))
            self.copy_file(path, target)


setup(cmdclass={"build_py": BuildWithStarter})
