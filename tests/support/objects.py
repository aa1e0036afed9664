"""Objects and trees of files, from text."""

import textwrap

from trainops._documents.reader import parse
from trainops._documents.resources import resource


def resources(text, file="input.yaml", dialect="server"):
    text = textwrap.dedent(text)
    bodies = parse(text, file, dialect).documents
    traced = parse(text, file, dialect, traced=True).documents
    return [resource(body, lambda twin=twin: twin) for body, twin in zip(bodies, traced, strict=True)]


def write_tree(root, files):
    """Write `{path: text or bytes}` below `root`. Text is dedented, and loses its leading newline."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
    return root
