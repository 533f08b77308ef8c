"""The operator's own proxy and certificates, which cockpit uses on a box's behalf."""

import base64
import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, unquote, urlsplit

from cockpit.model.hosts import Host

if TYPE_CHECKING:
    import ssl

PROXY_VARIABLE = re.compile(r"(?i)(https?|no|all)_proxy")
# Each of these variables names a file or a folder of certificates to trust.
CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT"),
    *("CODEX_CA_CERTIFICATE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "NIX_SSL_CERT_FILE"),
    "AWS_CA_BUNDLE",
)


def proxy_for(host: Host, scheme: str, variables: Mapping[str, str]) -> SplitResult | None:
    """Returns the operator's proxy for a request, or None if it goes direct. Raises `OSError` for an unusable one."""
    from urllib import request

    def setting(name: str) -> str:
        return variables.get(f"{name}_proxy") or variables.get(f"{name.upper()}_PROXY") or ""

    url = setting(scheme) or setting("all")
    is_exempt = request.proxy_bypass_environment  # type: ignore[attr-defined]
    if not url or host.is_loopback or is_exempt(f"{host.name}:{host.port}", {"no": setting("no")}):
        return None
    try:
        proxy = urlsplit(url if "://" in url else f"http://{url}")
        if proxy.scheme in ("http", "https") and proxy.hostname and proxy.port != 0:
            return proxy
    except ValueError:
        pass
    raise OSError(f"cockpit can use only an http:// or https:// proxy; name one in {scheme.upper()}_PROXY")


def authorization(proxy: SplitResult) -> str:
    """Returns the header line with the proxy's password, or an empty string if it has none."""
    if proxy.username is None:
        return ""
    pair = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
    return f"Proxy-Authorization: Basic {base64.b64encode(pair.encode()).decode()}\r\n"


def tls(variables: Mapping[str, str]) -> "ssl.SSLContext":
    """Returns settings that trust the system's certificates, and those that the operator's variables name."""
    import ssl

    import certifi

    context = ssl.create_default_context()
    # The Python from python.org finds no certificates on a Mac, so certifi's are added.
    for path in {certifi.where(), *(variables.get(name, "") for name in CERTIFICATES)}:
        if os.path.isfile(path):
            context.load_verify_locations(path)
    return context
