"""Where this copy of trainops came from, so that a project's CI can run the same one."""

from __future__ import annotations

import json
import os
import re
from importlib import metadata
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from trainops._documents.git_commits import git
from trainops._documents.paths import Json, dig
from trainops._findings import UsageError

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# `ssh://git@host:22/path` or `git@host:path`
_SSH_URL = r"ssh://(?:[^@/]+@)?([^:/]+)(?::\d+)?/(.*)|[^@/:]+@([^:/]+):/?(.*)"


class Origin(NamedTuple):
    url: str
    commit: str

    @property
    def is_local(self) -> bool:
        return urlsplit(self.url).scheme not in ("https", "http", "git")


def installed_from() -> Origin | None:
    """None for a wheel or an archive, of which pip knows no commit."""
    record = _pip_record()
    if dig(record, "vcs_info", "vcs") == "git":
        return Origin(_for_ci(record["url"]), record["vcs_info"]["commit_id"])
    if "dir_info" in record:
        return _of_checkout(url2pathname(urlsplit(record["url"]).path))
    return _of_checkout(os.path.dirname(os.path.dirname(_PACKAGE)))


def _pip_record() -> Json:
    """The direct_url.json beside the code that is running. An editable install has none there."""
    for distribution in metadata.distributions(name="trainops", path=[os.path.dirname(_PACKAGE)]):
        record: Json = json.loads(distribution.read_text("direct_url.json") or "{}")
        return record
    return {}


def _of_checkout(folder: str) -> Origin | None:
    if not all(os.path.exists(os.path.join(folder, part)) for part in (".git", "generator/trainops")):
        return None
    try:
        commit = git(folder, "rev-parse", "--verify", "--quiet", "HEAD").stdout.decode().strip()
        remote = git(folder, "config", "remote.origin.url").stdout.decode().strip()
    except UsageError:  # git is not installed
        return None
    if not commit:
        return None
    return Origin(_for_ci(remote or folder), commit)


def _for_ci(url: str) -> str:
    """CI logs in over HTTPS with a token of its own, and nobody's password may land in a committed file."""
    ssh = re.fullmatch(_SSH_URL, url)
    if ssh:
        host, path = (part for part in ssh.groups() if part is not None)
        return f"https://{host}/{path}"
    return re.sub(r"(?<=://)[^/]*@", "", url, count=1)
