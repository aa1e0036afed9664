"""No expression and no input can make an evaluation run long."""

import time

import pytest

from trainops._cel.engine import CelCompileError, CelError, CelLimitError, compile_expression
from trainops._cel.types import DYN

INPUT = {"items": list(range(2000)), "text": "a" * 1_000_000, "pattern": r"\pL{900}", "digits": "0" * 100_000 + "\n"}
WIDE = "[x, x, x, x, x, x, x, x]"


def evaluate(source):
    return compile_expression(source, {"it": DYN}).evaluate({"it": INPUT})


@pytest.mark.parametrize(
    "source",
    [
        "it.items.all(a, it.items.all(b, a >= 0))",
        "it.items.exists(a, it.items.all(b, a >= 0) && false) || true",
        "lists.range(1000000000).size() > 0",
        "it.items.map(a, it.text + it.text).size() > 0",
        "it.text.replace('a', it.text) == ''",
        "it.text.split('a').all(a, a == '')",
        "it.items.all(a, it.text.upperAscii() != '')",
        "it.items.all(a, it.items.sort().size() > 0)",
        "it.items.all(a, it.items.exists(b, int(it.text) == 1))",
        "it.items.all(a, it.items.exists(b, quantity(it.digits).isInteger()))",
        "it.items.distinct().size() > 0",
        f"[1]{f'.map(x, dyn({WIDE}))' * 9}.all(x, x == x)",
        f"'%s'.format([[1]{f'.map(x, dyn({WIDE}))' * 9}]) == ''",
        "it.text.findAll('a*b|a').size() > 0",
        "it.text.matches('(a|b)*a[ab]{900}c')",
        "it.items.exists(a, string(a).matches(it.pattern))",
    ],
)
def test_work_is_cut_off(source):
    started = time.process_time()
    with pytest.raises(CelLimitError):
        evaluate(source)
    assert time.process_time() - started < 10


def test_ordinary_work_on_large_input_is_within_the_limit():
    assert evaluate("it.text.matches('^(a+)+$') && it.items.map(a, a * 2).sum() > 0")
    assert evaluate("it.items.all(a, ('torch-' + string(a)).matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$'))")


def test_a_number_beyond_64_bits_fails_like_any_overflow():
    with pytest.raises(CelError, match="overflow"):
        compile_expression("double(it) > 0.0", {"it": DYN}).evaluate({"it": 10**400})


def test_an_error_does_not_quote_all_of_its_input():
    with pytest.raises(CelError, match="is not a whole number") as raised:
        evaluate("int(it.text) == 1")
    assert len(str(raised.value)) < 1000


@pytest.mark.parametrize(
    "source",
    [
        "(" * 10_000 + "1" + ")" * 10_000,
        "it" + ".a" * 10_000,
        "1 + " * 100_000 + "1",
        "'\ud800'",
        f"''.matches('{'a{999}' * 60}')",
        "[1]" + ".map(x, {x: x})" * 40,
    ],
    ids=["nested", "chained", "long", "surrogate", "pattern", "type that doubles"],
)
def test_an_unreasonable_expression_does_not_compile(source):
    with pytest.raises(CelCompileError):
        compile_expression(source, {"it": DYN})


@pytest.mark.parametrize(
    "source",
    [
        "(" * 98 + "true" + ")" * 98,
        "1 + " * 97 + "1 == 98",
        "true && " * 5000 + "true",
        "[1].all(x, " * 98 + "true" + ")" * 98,
    ],
    ids=["nested", "chained", "conjunction", "loops"],
)
def test_a_deep_expression_within_the_limits_runs(source):
    assert evaluate(source) is True
