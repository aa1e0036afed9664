"""One API server, reached through a kubeconfig's context. Nothing here can change a cluster."""

from __future__ import annotations

import json
import queue
import re
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import quote, urlencode

from trainops._documents.paths import Json, dig, list_at
from trainops._findings import UsageError
from trainops._report.text import printable

if TYPE_CHECKING:
    from urllib3 import BaseHTTPResponse

    from trainops._live.cluster.kubeconfig import Login

T = TypeVar("T")
R = TypeVar("R")

PAGE_SIZE = 500
WHOLE = "application/json"
METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
TABLE = "application/json;as=Table;g=meta.k8s.io;v=v1"
_AT_ONCE = 8
_LIST_RESTARTS = 4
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
        parts = [self.plural, name]
        if self.namespaced and namespace:
            parts = ["namespaces", namespace, *parts]
        return "/".join([_root(self.api_version), *(quote(part, safe="") for part in parts if part)])


class Server:
    """Every method raises UsageError if the server cannot be reached in time, or does not know the user."""

    def __init__(self, context: str, login: Login, seconds: int) -> None:
        self.context = context
        self.url = login.url
        self._login = login
        self._seconds = seconds
        self._discovered: dict[str, Json] = {}

    def get(self, path: str, accept: str = WHOLE, **query: str) -> Reply:
        return self._request("GET", path, query, {"Accept": accept})

    def read(self, path: str) -> Json | None:
        """None if there is no such thing. Raises Forbidden."""
        reply = self.get(path)
        if reply.status == 404:
            return None
        return self._expect(reply, path)

    def items(self, path: str, accept: str = WHOLE, **query: str) -> list[Json]:
        """Every page of a list; of a table, the rows. Raises Forbidden."""
        found: list[Json] = []
        position: dict[str, str] = {}
        restarts = 0
        while True:
            reply = self.get(path, accept, limit=f"{PAGE_SIZE}", **query, **position)
            if reply.status == 410 and restarts < _LIST_RESTARTS:  # the snapshot that the pages came from is gone
                found, position = [], {}
                restarts += 1
                continue
            page = self._expect(reply, path)
            found += list_at(page, "rows" if accept == TABLE else "items")
            position = {"continue": dig(page, "metadata", "continue")}
            if not position["continue"]:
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
        for served in list_at(self._discover(_root(api_version)), "resources"):
            if served["kind"] == kind and "/" not in served["name"]:
                return Collection(api_version, served["name"], served["namespaced"])
        return None

    def preferred(self, group: str, kind: str) -> Collection | None:
        """The kind in the version that the server prefers, of those that have it."""
        if not group:
            return self.collection("v1", kind)
        found = self._discover(f"/apis/{quote(group, safe='')}")
        versions = filter(None, (found.get("preferredVersion"), *list_at(found, "versions")))
        return next(filter(None, (self.collection(version["groupVersion"], kind) for version in versions)), None)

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
        from urllib3.exceptions import HTTPError

        from trainops._live.cluster.failures import cause_of

        url = f"{self.url}{path}?{urlencode(query)}".removesuffix("?")
        data = None
        if body is not None:
            data = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        try:
            response = self._with_retries(method, url, {"Accept": WHOLE, "User-Agent": "trainops"} | headers, data)
        except TimeoutError:
            remedy = "check the network, or raise --request-timeout"
            raise self.failure(f"did not answer within {self._seconds} s", remedy) from None
        except (HTTPError, OSError, ValueError) as error:
            raise self.failure(*cause_of(error, self._login.proxy)) from None
        if response.status == 401:
            raise self.failure("does not accept the credentials, which may have expired", "log in again")
        return self._reply(response)

    def _with_retries(self, method: str, url: str, headers: Json, data: bytes | None) -> BaseHTTPResponse:
        """Any request may be sent twice, since none stores anything."""
        from urllib3.exceptions import ProtocolError

        from trainops._live.cluster.failures import backoff, retry_delay

        waited = 0.0
        attempt = 0
        while True:
            attempt += 1
            try:
                response = _within(
                    self._seconds, lambda: self._login.send(method, url, headers, data, self._seconds + 1)
                )
            except ProtocolError:  # the connection was dropped
                delay = backoff(attempt)
                if delay is None:
                    raise
            else:
                delay = retry_delay(method, response, attempt)
                if delay is None:
                    return response
                if waited + delay > self._seconds:
                    problem = f"is busy ({response.status}), and would have to be waited for over {self._seconds} s"
                    raise self.failure(problem, "try again later, or raise --request-timeout")
            time.sleep(delay)
            waited += delay

    def _reply(self, response: BaseHTTPResponse) -> Reply:
        try:
            body = json.loads(response.data)
        except ValueError:
            body = None
        if not isinstance(body, dict):
            if response.status < 400:
                remedy = "check the context, or log in to its proxy"
                raise self.failure("does not answer as an API server does", remedy)
            body = {"message": response.data[:200].decode(errors="replace").strip()}
        quoted = re.findall(r'299 \S+ "((?:[^"\\]|\\.)*)"', response.headers.get("Warning", ""))
        warnings = tuple(re.sub(r"\\(.)", r"\1", text) for text in quoted)
        return Reply(response.status, body, warnings)


def side_by_side(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """The results in order. After a failure nothing more is started."""
    failed = threading.Event()

    def guarded(item: T) -> Any:
        if failed.is_set():
            return None
        try:
            return work(item)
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


@contextmanager
def connected(context: str, kubeconfig: str | None, seconds: int) -> Iterator[Server]:
    """Raises UsageError. The kubeconfig is never written to."""
    try:
        from trainops._live.cluster.kubeconfig import Login
    except ImportError:
        raise UsageError("this needs the Kubernetes client: pip install 'trainops[cluster]'") from None

    # The client copies keys into files, and leaves their removal to an exit handler that the program never runs.
    with tempfile.TemporaryDirectory(prefix="trainops-") as key_folder:
        try:
            login = _within(seconds, lambda: Login(context, kubeconfig, key_folder, _AT_ONCE))
        except TimeoutError:
            problem = f"context `{context}` gave no credentials within {seconds} s"
            raise UsageError(f"{problem}; log in first, or raise --request-timeout") from None
        with closing(login):
            server = Server(context, login, seconds)
            try:
                yield server
            except Forbidden as error:
                remedy = "check the context's user, or log in again"
                raise server.failure(f"refuses to say what it serves: {error}", remedy) from None


def _root(api_version: str) -> str:
    if "/" in api_version:
        return f"/apis/{quote(api_version)}"
    return f"/api/{quote(api_version)}"
