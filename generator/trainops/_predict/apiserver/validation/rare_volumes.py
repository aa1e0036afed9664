"""Volume sources that few pods use: the drivers built into Kubernetes, and projected certificates."""

from __future__ import annotations

from trainops._documents.paths import Json, Path, dig
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import (
    Check,
    between,
    choice,
    one_of,
    record,
    refuse_missing,
    requires,
    text,
)
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.labels import SELECTOR

_BYTE = between(0, 255)
_ISCSI_NAME = text(
    syntax.pattern(
        r"(?s)(?=iqn).*iqn\.[0-9]{4}-[0-9]{2}\.[A-Za-z0-9.-]+:[^,;*&$|\s]+|eui.[A-Za-z0-9]{16}|naa.[A-Za-z0-9]{32}",
        "must be an iSCSI name such as `iqn.2001-04.com.example:storage`",
    )
)
_ENDPOINT = r"(?:\[[^\[\],]*\]|[^:\[\],]*):[^:\[\],]*"
_REGISTRY = text(syntax.pattern(rf"{_ENDPOINT}(?:,{_ENDPOINT})*", "must be `host:port` pairs with commas between"))


def _iscsi(context: ValidationContext, source: Json, path: Path) -> None:
    if (source.get("chapAuthDiscovery") or source.get("chapAuthSession")) and source.get("secretRef") is None:
        refuse_missing(context, path, "secretRef", ", which CHAP needs")
    name = dig(context.spec, "volumes", path[-2], "name") or ""
    if source.get("initiatorName") is not None and len(f"{name}:{source.get('targetPortal') or ''}") > 64:
        message = "with `initiatorName`, the volume's name and `targetPortal` may have 63 characters together"
        context.refuse((*path, "targetPortal"), message, "shorten the volume's name")


def _fibre_channel(context: ValidationContext, source: Json, path: Path) -> None:
    if source.get("targetWWNs"):
        record({"lun": _BYTE}, required=("lun",))(context, source, path)


def _driver_options(context: ValidationContext, options: Json, path: Path) -> None:
    for key in options:
        domain, _, _ = key.lower().partition("/")
        if f".{domain}".endswith((".kubernetes.io", ".k8s.io")):
            context.refuse((*path, key), f"the option `{key}` is kept for Kubernetes", "rename it", on_key=True)


def _azure_address(context: ValidationContext, source: Json, path: Path) -> None:
    address = source.get("diskURI")
    prefix = "/subscriptions/" if source.get("kind") == "Managed" else "https://"
    if address and not address.startswith(prefix):
        message = f"`diskURI` must start with `{prefix}` for this `kind` of disk"
        context.refuse((*path, "diskURI"), message, "correct it, or change `kind`")


IN_TREE_DRIVERS: dict[str, Check] = {
    "awsElasticBlockStore": record({"partition": _BYTE}, required=("volumeID",)),
    "azureDisk": record(
        {"cachingMode": one_of("None", "ReadOnly", "ReadWrite"), "kind": one_of("Shared", "Dedicated", "Managed")},
        _azure_address,
        required=("diskName", "diskURI"),
        even_empty=("cachingMode", "kind"),
    ),
    "azureFile": requires("secretName", "shareName"),
    "cephfs": requires("monitors"),
    "cinder": record({"secretRef": requires("name")}, required=("volumeID",)),
    "fc": record({}, choice("targetWWNs", "wwids"), _fibre_channel),
    "flexVolume": record({"options": _driver_options}, required=("driver",)),
    "flocker": record(
        {"datasetName": text(syntax.pattern(r"[^/]*", "cannot have `/` in it"))}, choice("datasetName", "datasetUUID")
    ),
    "gcePersistentDisk": record({"partition": _BYTE}, required=("pdName",)),
    "gitRepo": record({"directory": syntax.RELATIVE_PATH}, required=("repository",)),
    "glusterfs": requires("endpoints", "path"),
    "iscsi": record(
        {"iqn": _ISCSI_NAME, "initiatorName": _ISCSI_NAME, "lun": _BYTE},
        _iscsi,
        required=("targetPortal", "iqn"),
        even_empty=("initiatorName",),
    ),
    "photonPersistentDisk": requires("pdID"),
    "portworxVolume": requires("volumeID"),
    "quobyte": record({"registry": _REGISTRY, "tenant": text(syntax.at_most(64))}, required=("registry", "volume")),
    "rbd": requires("monitors", "image"),
    "scaleIO": requires("gateway", "system", "volumeName"),
    "storageos": record(
        {"volumeName": syntax.LABEL, "volumeNamespace": syntax.LABEL, "secretRef": requires("name")},
        required=("volumeName",),
    ),
    "vsphereVolume": requires("volumePath"),
}


def _has_a_file(context: ValidationContext, source: Json, path: Path) -> None:
    if not any(source.get(key) for key in _CERTIFICATE_FILES):
        refuse_missing(context, path, "credentialBundlePath", ", nor a `keyPath` or `certificateChainPath`")


_SIGNER = text(syntax.pattern(r"[^/.]+(?:\.[^/.]+)+/[^/]+", "must be a domain and a name, such as `example.com/ca`"))
_CERTIFICATE_FILES = ("credentialBundlePath", "keyPath", "certificateChainPath")
TRUST_BUNDLE = record(
    {"signerName": _SIGNER, "labelSelector": SELECTOR, "path": syntax.FILE_PATH},
    choice("name", "signerName"),
    choice("name", "labelSelector", optional=True),
    required=("path",),
    even_empty=("signerName",),
)
CERTIFICATE = record(
    {
        "signerName": _SIGNER,
        "keyType": one_of("RSA3072", "RSA4096", "ECDSAP256", "ECDSAP384", "ECDSAP521", "ED25519"),
        "maxExpirationSeconds": between(3600, 91 * 24 * 3600),
        **dict.fromkeys(_CERTIFICATE_FILES, syntax.FILE_PATH),
    },
    _has_a_file,
    required=("signerName", "keyType"),
)
