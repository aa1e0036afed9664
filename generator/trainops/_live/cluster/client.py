"""One API server, reached through a kubeconfig's context. Nothing here can change a cluster."""

from __future__ import annotations

import importlib
import json
import logging
import os
import queue
import re
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, urlencode

from trainops._documents.paths import Json, dig, list_at
from trainops._findings import UsageError
from trainops._report.text import printable
from trainops._text import did_you_mean, listed

T = TypeVar("T")
R = TypeVar("R")

PAGE_SIZE = 500
WHOLE = "application/json"
METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
TABLE = "application/json;as=Table;g=meta.k8s.io;v=v1"
_AT_ONCE = 8
_TRIES = 4
# Argo CD's own name, so that a field which it applied before and the sources now lack is dropped, as in a sync.
_DRY_RUN = {"dryRun": "All", "fieldManager": "argocd-controller", "fieldValidation": "Strict"}


class Reply(NamedTuple):
    status: int
    body: Json
    warnings: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def message(self) -> str:
        return f"{self.body.get('message') or f'status {self.status}'}"


class Forbidden(Exception):
    """The context's user may not read this."""


class Collection(NamedTuple):
    """Where the objects of a kind are served."""

    api_version: str
    plural: str
    namespaced: bool

    def path(self, namespace: str = "", name: str = "") -> str:
        scope = ("namespaces", namespace) if self.namespaced and namespace else ()
        parts = filter(None, (*scope, self.plural, name))
        return "/".join([_root(self.api_version), *(quote(part, safe="") for part in parts)])


class Server:
    """Every method raises UsageError if the server cannot be reached in time, or does not know the user."""

    def __init__(self, context: str, configuration: Any, pool: Any, seconds: int) -> None:
        self.context, self.url = context, configuration.host.rstrip("/")
        self._configuration, self._pool, self._seconds = configuration, pool, seconds
        self._discovered: dict[str, Json] = {}

    def get(self, path: str, accept: str = WHOLE, **query: str) -> Reply:
        return self._request("GET", path, query, {"Accept": accept})

    def read(self, path: str) -> Json | None:
        """None if there is no such thing. Raises Forbidden."""
        reply = self.get(path)
        return None if reply.status == 404 else self._expect(reply, path)

    def items(self, path: str, accept: str = WHOLE, **query: str) -> list[Json]:
        """Every page of a list; of a table, the rows. Raises Forbidden."""
        found: list[Json] = []
        marker, restarts = "", 0
        while True:
            reply = self.get(path, accept, limit=f"{PAGE_SIZE}", **query, **({"continue": marker} if marker else {}))
            if reply.status == 410 and restarts < _TRIES:  # the snapshot that the pages came from is gone
                found, marker, restarts = [], "", restarts + 1
                continue
            page = self._expect(reply, path)
            found += list_at(page, "rows" if accept == TABLE else "items")
            if not (marker := dig(page, "metadata", "continue")):
                return found

    def dry_run(self, collection: Collection, body: Json, create: bool) -> Reply:
        """A server-side apply, or else a plain create, that stores nothing."""
        namespace, name = (dig(body, "metadata", key) or "" for key in ("namespace", "name"))
        if create:
            return self._request("POST", collection.path(namespace), _DRY_RUN, {"Content-Type": WHOLE}, body)
        headers = {"Content-Type": "application/apply-patch+yaml"}
        return self._request("PATCH", collection.path(namespace, name), _DRY_RUN | {"force": "true"}, headers, body)

    def collection(self, api_version: str, kind: str) -> Collection | None:
        """None if the server does not serve the kind in that version. Raises Forbidden."""
        for each in list_at(self._discover(_root(api_version)), "resources"):
            if each["kind"] == kind and "/" not in each["name"]:
                return Collection(api_version, each["name"], each["namespaced"])
        return None

    def preferred(self, group: str, kind: str) -> Collection | None:
        """The kind in the version that the server prefers, of those that have it."""
        if not group:
            return self.collection("v1", kind)
        found = self._discover(f"/apis/{quote(group, safe='')}")
        versions = filter(None, (found.get("preferredVersion"), *list_at(found, "versions")))
        return next(filter(None, (self.collection(each["groupVersion"], kind) for each in versions)), None)

    def _discover(self, path: str) -> Json:
        if path not in self._discovered:
            self._discovered[path] = self.read(path) or {}
        return self._discovered[path]

    def _expect(self, reply: Reply, path: str) -> Json:
        if reply.status == 403:
            raise Forbidden(reply.message)
        if not reply.ok:
            raise self.failure(f"answered {reply.status} to {path}: {reply.message:.300}", "try again later")
        return reply.body

    def failure(self, problem: str, remedy: str) -> UsageError:
        return UsageError(printable(f"context `{self.context}`: {self.url} {problem}; {remedy}"))

    def _request(self, method: str, path: str, query: Json, headers: Json, body: Json | None = None) -> Reply:
        import urllib3

        url = f"{self.url}{path}?{urlencode(query)}".removesuffix("?")
        data = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")

        def send() -> Any:
            for attempt in range(_TRIES):
                # Asked for each time, since the client renews a token that has expired.
                login = {each["key"]: each["value"] for each in self._configuration.auth_settings().values()}
                sent = {"Accept": WHOLE, "User-Agent": "trainops"} | headers | {k: v for k, v in login.items() if v}
                limits = {"retries": False, "redirect": False, "timeout": self._seconds + 1}
                response = self._pool.request(method, url, body=data, headers=sent, **limits)
                if response.status != 429 or attempt == _TRIES - 1:
                    return response
                time.sleep(0.5 * 2**attempt)

        try:
            response = _within(self._seconds, send)
        except TimeoutError:
            remedy = "check the network, or raise --request-timeout"
            raise self.failure(f"did not answer within {self._seconds} s", remedy) from None
        except urllib3.exceptions.SSLError as error:
            raise self.failure(f"failed the TLS handshake: {error}", "renew the context's certificates") from None
        except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
            reason = getattr(error.__cause__, "strerror", None) or error
            raise self.failure(f"cannot be reached: {reason}", "check the context and the network") from None
        if response.status == 401:
            raise self.failure("does not accept the credentials, which may have expired", "log in again")
        return self._reply(response)

    def _reply(self, response: Any) -> Reply:
        try:
            body = json.loads(response.data)
        except ValueError:
            body = None
        if not isinstance(body, dict) and response.status < 400:
            raise self.failure("does not answer as an API server does", "check the context, or log in to its proxy")
        quoted = re.findall(r'299 \S+ "((?:[^"\\]|\\.)*)"', response.headers.get("Warning", ""))
        warnings = tuple(re.sub(r"\\(.)", r"\1", each) for each in quoted)
        body = body if isinstance(body, dict) else {"message": response.data[:200].decode(errors="replace").strip()}
        return Reply(response.status, body, warnings)


def side_by_side(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """The results in order. After a failure nothing more is started."""
    failed = threading.Event()

    def guarded(item: T) -> Any:
        try:
            return None if failed.is_set() else work(item)
        except BaseException:
            failed.set()
            raise

    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        return list(pool.map(guarded, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _within(seconds: int, work: Callable[[], T]) -> T:
    """A socket's timeout bounds neither a name lookup, nor a reply that trickles, nor a credential plugin."""
    results: queue.SimpleQueue[tuple[Any, Exception | None]] = queue.SimpleQueue()

    def attempt() -> None:
        try:
            results.put((work(), None))
        except Exception as error:
            results.put((None, error))

    threading.Thread(target=attempt, daemon=True).start()
    try:
        result, error = results.get(timeout=seconds)
    except queue.Empty:
        raise TimeoutError from None
    if error:
        raise error
    return result  # type: ignore[no-any-return]


class _Complaints(logging.Handler):
    """The client only logs that a credential plugin failed, and goes on without credentials."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextmanager
def connected(context: str, kubeconfig: str | None, seconds: int) -> Iterator[Server]:
    """Raises UsageError. The kubeconfig is never written to."""
    try:
        client, kube_config = map(importlib.import_module, ("kubernetes.client", "kubernetes.config.kube_config"))
    except ImportError:
        raise UsageError("this needs the Kubernetes client: pip install 'trainops[cluster]'") from None
    files = kubeconfig or os.environ.get("KUBECONFIG") or os.path.join("~", ".kube", "config")
    complaints, configuration = _Complaints(), client.Configuration()

    def load(folder: str) -> Any:
        merged = kube_config.KubeConfigMerger(files).config
        if merged is None:
            raise UsageError(f"there is no kubeconfig at {files}; name one with --kubeconfig")
        if context not in (names := [each["name"] for each in merged["contexts"]]):
            hint = did_you_mean(context, names, f"there are: {listed(names, 10) or 'none'}")
            raise UsageError(f"{files} has no context `{context}`; {hint}")
        kube_config.load_kube_config(files, context, configuration, persist_config=False, temp_file_path=folder)
        if complaints.messages:
            raise UsageError(f"context `{context}` gives no credentials: {complaints.messages[0]:.300}; log in again")
        configuration.connection_pool_maxsize = _AT_ONCE
        return client.rest.RESTClientObject(configuration).pool_manager

    # The client copies keys into files, and leaves their removal to an exit handler that the program never runs.
    with tempfile.TemporaryDirectory(prefix="trainops-") as folder:
        logging.root.addHandler(complaints)
        try:
            pool = _within(seconds, lambda: load(folder))
        except TimeoutError:
            problem = f"context `{context}` gave no credentials within {seconds} s"
            raise UsageError(f"{problem}; log in first, or raise --request-timeout") from None
        except UsageError:
            raise
        except Exception as error:
            # A parser's error quotes the line, which may hold a token.
            reason = getattr(error, "problem", None) or f"{error}".partition("\n")[0]
            raise UsageError(f"context `{context}` of {files} cannot be used: {reason:.200}; mend the file") from None
        finally:
            logging.root.removeHandler(complaints)
        with pool:
            server = Server(context, configuration, pool, seconds)
            try:
                yield server
            except Forbidden as error:
                raise server.failure(f"refuses to say what it serves: {error}", "log in again") from None


def _root(api_version: str) -> str:
    return f"/{'apis' if '/' in api_version else 'api'}/{quote(api_version)}"
