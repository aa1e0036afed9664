"""Running programs, and failing a scenario."""

import os
import shlex
import subprocess

PATIENCE = 90  # seconds for any one wait


def require(holds, otherwise):
    if not holds:
        raise AssertionError(otherwise)


def run(*command, cwd=None, may_fail=False):
    """The exit status and the output. With `may_fail` the status may be 1; a traceback is never fine."""
    env = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=2 * PATIENCE)
    everything = done.stdout + done.stderr
    allowed = (0, 1) if may_fail else (0,)
    ended_well = done.returncode in allowed and "Traceback" not in done.stderr
    require(ended_well, f"`{shlex.join(command)}` ended with {done.returncode}: {everything[-600:]}")
    return done.returncode, everything if done.returncode else done.stdout


def dig(value, path):
    for key in path.split("."):
        value = (value or {}).get(key)
    return value
