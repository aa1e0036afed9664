"""The syntax of ports, paths, addresses and keys. Each function says what is wrong, or None."""

from __future__ import annotations

import re
from functools import lru_cache

from trainops._documents.paths import Path
from trainops._k8s import names
from trainops._predict.apiserver.validation.combinators import Syntax, between, by_feature, text
from trainops._predict.apiserver.validation.context import ValidationContext


def pattern(expression: str, problem: str) -> Syntax:
    return lambda value: None if re.fullmatch(expression, value) else problem


def at_most(length: int, then: Syntax | None = None) -> Syntax:
    def problem(value: str) -> str | None:
        size = len(value.encode(errors="replace"))
        if size > length:
            return f"may have {length} characters, and has {size}"
        return then(value) if then else None

    return problem


def name_prefix_problem(value: str) -> str | None:
    """Some references are checked as if a suffix were still to come, and so may end in a dash."""
    if len(value) > 1 and value.endswith("-"):
        value = value[:-2] + "a"
    return names.dns_subdomain_problem(value)


@lru_cache(maxsize=256)
def port_name_problem(value: str) -> str | None:
    if len(value) > 15:
        return f"may have 15 characters, and has {len(value)}"
    if value.isdigit():
        return "a port in quotes is a name, and a name needs a letter"
    if re.fullmatch(r"(?=.*[a-z])[a-z0-9]+(?:-[a-z0-9]+)*", value):
        return None
    return "must have a lower-case letter, and otherwise only digits and single `-` between them"


def backstep_problem(value: str) -> str | None:
    if ".." in value.split("/"):
        return "cannot have `..` in it"
    return None


def relative_path_problem(value: str) -> str | None:
    if value.startswith("/"):
        return "must be a relative path"
    return backstep_problem(value)


def file_path_problem(value: str) -> str | None:
    if problem := relative_path_problem(value):
        return problem
    if value.startswith(".."):  # the kubelet keeps such names for itself
        return "cannot start with `..`"
    return None


@lru_cache(maxsize=1024)
def data_key_problem(value: str) -> str | None:
    """A key of a ConfigMap or Secret."""
    if len(value) > 253:
        return f"may have 253 characters, and has {len(value)}"
    if value == "." or value.startswith(".."):
        return "cannot be `.` or start with `..`"
    if not re.fullmatch(r"[-._a-zA-Z0-9]+", value):
        return "must have only letters, digits, `-`, `_` and `.`"
    return None


def domain_path_problem(value: str) -> str | None:
    domain, _, rest = value.partition("/")
    if names.dns_subdomain_problem(domain) or not re.fullmatch(r"[A-Za-z0-9/\-._~%!$&'()*+,;=:]+", rest):
        return "must be a domain and a path, such as `example.com/name`"
    return None


def ip_problem(value: str) -> str | None:
    import ipaddress

    try:
        address = ipaddress.ip_address(value)
    except ValueError:
        address = None
    if address is None or "%" in value or getattr(address, "ipv4_mapped", None):
        return "must be an IP address"
    return None


def without_padding(address: str) -> str:
    """What older releases make of `010.0.0.1` and of `::ffff:10.0.0.1`."""
    address = re.sub(r"(?<![0-9a-fA-F])0+(?=[0-9a-fA-F])", "", address)
    return re.sub(r"(?i)^::ffff:(?=.*\.)", "", address)


LABEL = text(names.dns_label_problem)
SUBDOMAIN = text(names.dns_subdomain_problem)
QUALIFIED = text(names.qualified_name_problem, "write it as `name` or `example.com/name`")
LABEL_VALUE = text(names.label_value_problem)
DATA_KEY = text(data_key_problem)
RELATIVE_PATH = text(relative_path_problem, "write a path inside the volume, such as `data/train`")
FILE_PATH = text(file_path_problem, "write a path inside the volume, such as `config/train.yaml`")
IP = by_feature("StrictIPCIDRValidation", text(ip_problem), text(lambda value: ip_problem(without_padding(value))))
PORT_NUMBER = between(1, 65535)
PORT_NAME = text(port_name_problem, "write a number without quotes, or a short name such as `metrics`")


def port(context: ValidationContext, value: int | str, path: Path) -> None:
    if isinstance(value, str):
        PORT_NAME(context, value, path)
    else:
        PORT_NUMBER(context, value, path)
