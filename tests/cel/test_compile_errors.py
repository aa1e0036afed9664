import random

import pytest

from tests.cel.test_expressions import OBJECT, TABLE
from trainops._cel.engine import CelCompileError, CelError, compile_expression
from trainops._cel.tokens import tokenize
from trainops._cel.types import DYN


@pytest.mark.parametrize(
    ("source", "at", "said"),
    [
        ("object.a = 1", "= 1", "write `==`"),
        ("object.a and object.b", "and object.b", "write `&&`"),
        ("object.a == 'b", "'b", "not closed"),
        (r"object.a.matches('\d')", r"'\d')", "put `r` before"),
        ("object.a.matches('(')", "'(')", "a ( is not closed"),
        ("(object.a == 1", "", "ends where `)` should follow"),
        ("true &&\n  object.a.startswith('b')", "startswith('b')", "did you mean `startsWith`?"),
        ("object.a.all(true)", "all(true)", "`items.all(item, ...)`"),
        ("has(object.labels['a'])", "has(object.labels['a'])", "`'key' in a`"),
        ("size(object.a) + 'b'", "+ 'b'", "`+` does not apply to (int, string)"),
    ],
)
def test_an_error_has_its_place_and_remedy(source, at, said):
    with pytest.raises(CelCompileError) as raised:
        compile_expression(source, {"object": DYN})
    error = raised.value
    assert source.splitlines()[error.line - 1][error.column - 1 :] == at
    assert said in f"{error.message} {error.help}"


def test_a_mangled_expression_runs_or_is_refused_without_a_crash():
    rng = random.Random(1)
    sources = [[token.text for token in tokenize(source)] for source in TABLE if TABLE[source] == "true"]
    ran = 0
    for _ in range(1500):
        tokens = list(rng.choice(sources))
        tokens[rng.randrange(len(tokens))] = rng.choice(rng.choice(sources))
        try:
            compile_expression(" ".join(tokens), {"object": DYN}).evaluate({"object": OBJECT})
            ran += 1
        except (CelCompileError, CelError):
            pass
    assert ran > 50
