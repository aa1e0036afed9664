"""Keeps PyTorch's rendezvous on loopback. Python imports this at the start of every process of a local run.

Whatever MASTER_ADDR says, a TCPStore listens on every interface, without authentication, unless it is handed a socket.
This runs in the job's own Python, which may be old and may lack trainops.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import io
import os
import sys
from typing import Any

_PARAMETERS = ("host_name", "port", "world_size", "is_master", "timeout", "wait_for_workers", "multi_tenant")


def _confine(store: Any) -> None:
    import socket

    original, serving = store.__init__, set()

    def on_loopback(self: Any, *arguments: Any, **named: Any) -> None:
        named.update(zip((*_PARAMETERS, "master_listen_fd", "use_libuv"), arguments))  # noqa: B905
        if named.get("is_master") and named.get("master_listen_fd") is None:
            try:
                listener = socket.create_server(("127.0.0.1", named["port"]))
            except OSError as error:
                # Stores of one process may share a server. Elsewhere, this is how a rank learns that it is a client.
                if not (named.get("multi_tenant") and named["port"] in serving):
                    raise RuntimeError(f"cannot listen on port {named['port']}: {error.strerror}") from None
            else:
                named.update(host_name="127.0.0.1", port=listener.getsockname()[1], master_listen_fd=listener.detach())
                serving.add(named["port"])
        original(self, **named)

    store.__init__ = on_loopback


class _WatchForTorch:
    """Finds no module: it only waits for the moment when the store's class exists."""

    done = False

    def find_spec(self, *_: Any) -> None:
        if self.done:
            return
        store = getattr(sys.modules.get("torch._C._distributed_c10d"), "TCPStore", None)
        if store:
            self.done = True
            _confine(store)


def _run_shadowed_sitecustomize() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    elsewhere = [folder for folder in sys.path if os.path.abspath(folder) != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", elsewhere)
    if spec and spec.loader:
        sys.modules["sitecustomize"] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _WatchForTorch())
    # The ranks of a node share one pipe. Unbuffered, `print` writes its text and its newline apart, and lines mix.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.write_through:
            stream.reconfigure(line_buffering=True, write_through=False)
    _run_shadowed_sitecustomize()
