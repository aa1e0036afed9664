import pytest


@pytest.fixture(scope="session")
def apiserver():
    """A real API server with the CRDs of Trainer 2.3 and JobSet; `install` adds others.

    All tests of a worker share it, so each keeps to namespaces and names of its own.
    """
    from tests.support.apiserver import JOBSET, TRAINER, private_server

    with private_server(TRAINER, JOBSET) as server:
        yield server
