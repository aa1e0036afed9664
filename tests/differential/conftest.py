import os

import pytest

from tests.support.apiserver import private_server
from tests.support.verdicts import FindingCollector
from trainops._predict.apiserver.validation.features import SINCE

# Gates that 1.34 has, and that a later release turns on.
LATER_GATES = (
    *("ContainerRestartRules", "EnvFiles", "HostnameOverride", "ImageVolume", "StrictIPCIDRValidation"),
    *("ClusterTrustBundleProjection", "PodCertificateRequest", "SELinuxMount", "MaxUnavailableStatefulSet"),
)
LATER_FLAGS = (
    "--feature-gates=" + ",".join(f"{gate}=true" for gate in (*LATER_GATES, "ClusterTrustBundle")),
    "--runtime-config=certificates.k8s.io/v1beta1=true,certificates.k8s.io/v1alpha1=true",
)


@pytest.fixture(scope="session")
def judge():
    """A server of these tests' own, since they fill it with classes. docs/testing.md describes the variables."""
    flags = LATER_FLAGS if os.environ.get("TRAINOPS_LATER_GATES") else ()
    with private_server(flags=flags, program=os.environ.get("TRAINOPS_APISERVER")) as server:
        yield FindingCollector(server)


@pytest.fixture
def gates(judge, monkeypatch):
    """Makes trainops expect the gates that the server was started with."""
    for gate in LATER_GATES if os.environ.get("TRAINOPS_LATER_GATES") else ():
        monkeypatch.setitem(SINCE, gate, judge.kubernetes)
