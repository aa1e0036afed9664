import os
import signal

import pytest

from trainops._findings import UsageError
from trainops._pipeline.workers import workers

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="there is one process without fork")
ITEMS = list(range(200))


def whose(state, items, _):
    return [os.getpid()] * len(items)


def fatal(parent, items, _):
    if os.getpid() != parent:
        os._exit(1)
    return items


def test_an_item_stays_with_the_process_that_first_had_it():
    with workers(None, 2, None) as pool:
        first = pool.run("first", whose, ITEMS, None)
        assert list(first.values()).count(os.getpid()) == len(ITEMS) / 2
        some = ITEMS[::-3]
        assert pool.run("second", whose, some, None) == {item: first[item] for item in some}


@pytest.mark.parametrize("count", [1, 5])
@pytest.mark.parametrize("items", [0, 1, 3, 40_000])
def test_every_item_gets_a_result(count, items):
    with workers(None, count, None) as pool:
        assert list(pool.run("only", whose, range(items), None)) == list(range(items))


def test_a_process_that_dies_is_reported():
    with workers(os.getpid(), 2, None) as pool, pytest.raises(UsageError, match="killed"):
        pool.run("only", fatal, ITEMS, None)


def test_a_process_that_dies_between_phases_is_reported():
    with workers(None, 2, None) as pool:
        [child] = set(pool.run("first", whose, ITEMS, None).values()) - {os.getpid()}
        os.kill(child, signal.SIGKILL)
        os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
        with pytest.raises(UsageError, match="killed"):
            pool.run("second", whose, ITEMS, None)
