"""What a kubeconfig's context gives: an address, a way there, and a user. The kubeconfig is never written to."""

from __future__ import annotations

import logging
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from urllib.parse import quote

from kubernetes import client
from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger
from urllib3 import BaseHTTPResponse, HTTPHeaderDict, PoolManager
from urllib3.exceptions import DependencyWarning
from urllib3.util import parse_url

from trainops._documents.paths import Json, list_at, map_at
from trainops._findings import UsageError
from trainops._text import did_you_mean, listed


class Login:
    """Sends requests as a context's user. Raises UsageError if the context cannot be used."""

    def __init__(self, context: str, kubeconfig: str | None, key_folder: str, connections: int) -> None:
        self._context = context
        self._files = kubeconfig or os.environ.get("KUBECONFIG") or os.path.join("~", ".kube", "config")
        self._key_folder = key_folder
        self._connections = connections
        self._renewal = threading.Lock()
        self._log_in()

    def send(self, method: str, url: str, headers: Json, body: bytes | None, seconds: int) -> BaseHTTPResponse:
        # The client's own renewal starts five minutes early, so it would fetch a short-lived token for every request.
        with self._renewal:
            if self._expiry and self._expiry <= datetime.now(UTC):
                self._log_in()
        sent = self._user_headers | headers
        return self._pool.request(method, url, body=body, headers=sent, retries=False, redirect=False, timeout=seconds)

    def close(self) -> None:
        self._pool.clear()

    @property
    def proxy(self) -> str | None:
        """Without its password."""
        url = getattr(self._pool, "proxy_url", None) or self._pool.proxy
        if not url:
            return None
        return parse_url(f"{url}")._replace(auth=None).url

    def _log_in(self) -> None:
        try:
            self._load()
        except UsageError:
            raise
        except Exception as error:
            # A parser's error quotes the line, which may hold a token.
            reason = getattr(error, "problem", None) or f"{error}".partition("\n")[0]
            problem = f"context `{self._context}` of {self._files} cannot be used: {reason:.200}"
            raise UsageError(f"{problem}; fix the file") from None

    def _load(self) -> None:
        merged = KubeConfigMerger(self._files).config
        if merged is None:
            raise UsageError(f"there is no kubeconfig at {self._files}; name one with --kubeconfig")
        names = [context["name"] for context in merged["contexts"]]
        if self._context not in names:
            hint = did_you_mean(self._context, names, f"there are: {listed(names, 10) or 'none'}")
            raise UsageError(f"{self._files} has no context `{self._context}`; {hint}")
        loader = KubeConfigLoader(merged, self._context, config_base_path=None, temp_file_path=self._key_folder)
        configuration = client.Configuration()
        configuration.connection_pool_maxsize = self._connections
        with _logged_errors() as errors:
            loader.load_and_set(configuration)
        if errors:
            raise UsageError(f"context `{self._context}` gives no credentials: {errors[0]:.300}; log in again")

        user = {}
        user_name = loader.current_context["context"].get("user")
        if user_name and merged.safe_get("users"):
            entry = merged["users"].get_with_name(user_name, safe=True)
            user = map_at(entry and entry.value, "user")
        headers = _impersonation(user)
        for token in configuration.api_key.values():
            headers["Authorization"] = token
        self.url: str = configuration.host.rstrip("/")
        self._user_headers = headers
        self._pool = self._pool_for(configuration)
        self._expiry: datetime | None = getattr(loader, "expiry", None)

    def _pool_for(self, configuration: client.Configuration) -> PoolManager:
        try:
            with warnings.catch_warnings(action="ignore", category=DependencyWarning):
                pool: PoolManager = client.rest.RESTClientObject(configuration).pool_manager
        except ImportError:
            problem = f"context `{self._context}` goes through a SOCKS proxy, which needs PySocks"
            raise UsageError(f"{problem}: pip install pysocks") from None
        return pool


def _impersonation(user: Json) -> HTTPHeaderDict:
    """The Kubernetes client ignores `as`, and would act with all the rights of the user behind it."""
    fields = [("User", user.get("as")), ("Uid", user.get("as-uid"))]
    fields += [("Group", group) for group in list_at(user, "as-groups")]
    extras = map_at(user, "as-user-extra")
    fields += [(f"Extra-{quote(key, safe='')}", value) for key in extras for value in list_at(extras, key)]
    headers = HTTPHeaderDict()
    for name, value in fields:
        if value:
            # The server reads UTF-8, and Python sends a header as Latin-1.
            headers.add(f"Impersonate-{name}", f"{value}".encode().decode("latin-1"))
    if not user.get("as") and any(value for key, value in user.items() if key.startswith("as-")):
        raise ValueError("its user has `as-groups`, `as-uid` or `as-user-extra` without `as`")
    if not isinstance(user.get("as-groups") or [], list):
        raise ValueError("`as-groups` must be a list")
    return headers


class _ErrorLog(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextmanager
def _logged_errors() -> Iterator[list[str]]:
    """The client only logs that a credential plugin failed, and goes on without credentials."""
    log = _ErrorLog()
    logging.root.addHandler(log)
    try:
        yield log.messages
    finally:
        logging.root.removeHandler(log)
