"""Why a request failed, and whether to send it again."""

from __future__ import annotations

import ssl
from typing import NamedTuple

from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import InvalidHeader, ProxyError, SSLError

_TRIES_WHEN_TOLD = 10  # as kubectl
_TRIES = 4
_UNAVAILABLE = (502, 503, 504)
# OpenSSL's codes for the checks of X509_V_FLAG_X509_STRICT, which Python sets from 3.13 on.
_STRICT_CHECKS = range(80, 95)


class Cause(NamedTuple):
    problem: str
    remedy: str


def backoff(attempt: int) -> float | None:
    """Seconds to wait after that attempt, counted from 1. None if it was the last."""
    if attempt >= _TRIES:
        return None
    return 0.25 * 2.0 ** (attempt - 1)


def retry_delay(method: str, response: BaseHTTPResponse, attempt: int) -> float | None:
    """None if the answer stands. A dry run's 503 does: it tells of a webhook that is down."""
    if response.status != 429 and response.status < 500:
        return None
    try:
        told = Retry().get_retry_after(response)
    except InvalidHeader:
        told = None
    if told is not None and attempt < _TRIES_WHEN_TOLD:
        return told
    if response.status == 429 or (method == "GET" and response.status in _UNAVAILABLE):
        return backoff(attempt)
    return None


def cause_of(error: Exception, proxy: str | None) -> Cause:
    if isinstance(error, SSLError):
        return _tls_cause(error)
    if isinstance(error, ProxyError):
        error = error.original_error
    reason = getattr(error.__cause__, "strerror", None) or error
    if proxy:
        remedy = "check the proxy, which comes from the cluster's `proxy-url` or from HTTPS_PROXY"
        return Cause(f"cannot be reached through the proxy {proxy}: {reason}", remedy)
    return Cause(f"cannot be reached: {reason}", "check the context and the network")


def _tls_cause(error: SSLError) -> Cause:
    refusal = error.args[0]
    if isinstance(refusal, ssl.SSLCertVerificationError) and getattr(refusal, "verify_code", 0) in _STRICT_CHECKS:
        problem = "has a certificate or CA of an old form, which kubectl accepts and Python from 3.13 on does not"
        remedy = "run this command on Python 3.11 or 3.12, or have the cluster's CA issued again"
        return Cause(f"{problem} ({refusal.verify_message})", remedy)
    return Cause(f"failed the TLS handshake: {error}", "renew the context's certificates")
