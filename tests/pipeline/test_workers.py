import os
import time

import pytest

from trainops._findings import UsageError
from trainops._pipeline.workers import workers

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="there is one process without fork")
ITEMS = list(range(200))


def whose(state, items, slow):
    time.sleep(0.2 if os.getpid() == slow else 0)
    return [os.getpid()] * len(items)


def fatal(parent, items, _):
    if os.getpid() != parent:
        os._exit(1)
    return items


def test_an_idle_process_takes_over_and_then_keeps_what_it_took():
    with workers(None, 2, None) as pool:
        first = pool.run("first", whose, ITEMS, os.getpid())
        assert list(first.values()).count(os.getpid()) < len(ITEMS) / 2
        assert pool.run("second", whose, ITEMS, movable=False) == first


@pytest.mark.parametrize("count", [1, 5])
@pytest.mark.parametrize("items", [0, 1, 3, 40_000])
def test_every_item_gets_a_result(count, items):
    with workers(None, count, None) as pool:
        assert list(pool.run("only", whose, range(items))) == list(range(items))


def test_a_process_that_dies_is_reported():
    with workers(os.getpid(), 2, None) as pool, pytest.raises(UsageError, match="killed"):
        pool.run("only", fatal, ITEMS, movable=False)
