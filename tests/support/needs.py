"""What some tests need from outside: a user's run skips them with a reason, and CI fails."""

import importlib
import os
import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]


def lacking(reason):
    if os.environ.get("TRAINOPS_REQUIRE_ALL"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def find_program(name):
    """The path of a program from `make tools`, or from PATH; None if it is not installed."""
    search = os.pathsep.join([str(REPOSITORY / ".tools" / "bin"), os.environ.get("PATH", "")])
    return shutil.which(name, path=search)


def program(name):
    return find_program(name) or lacking(f"needs {name}: run `make tools`, or put it on PATH")


def module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        return lacking(f"needs the Python package {name}")


def shared(*parts):
    """A path in the folder of upstream files, which lies beside the checkout."""
    path = REPOSITORY.parent.joinpath("shared", *parts)
    return path if path.exists() else lacking(f"needs ../shared/{'/'.join(parts)}")
