"""A mock of the vendors' sign-in services, behind a proxy of the test's own. Each refresh token works once."""

import base64
import json
import os
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from support.web import Site, certificate, company_proxy

SCOPES = ["user:inference", "user:profile"]


def _jwt(name: str, expires: float) -> str:
    account = {"chatgpt_account_id": "account", "chatgpt_plan_type": "plus"}
    claims = {"jti": name, "exp": int(expires), "https://api.openai.com/auth": account}
    return ".".join(
        base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in ({}, claims, "x")
    )


class Vendor:
    def __init__(self) -> None:
        self.refreshes = self.reuses = 0
        self.access_token = ""
        self._serial, self._lock = 0, threading.Lock()

    def expired_login(self, name: str) -> dict[str, str]:
        """Returns the files of a login whose access token has run out, by their paths in the agent's folder."""
        self._serial += 1
        access, refresh = _jwt("expired", 1000), f"refresh-{self._serial}"
        if name == "claude":
            oauth = {"accessToken": access, "refreshToken": refresh, "expiresAt": 1000, "scopes": SCOPES}
            return {".credentials.json": json.dumps({"claudeAiOauth": oauth})}
        tokens = {
            "id_token": access,
            "access_token": access,
            "refresh_token": refresh,
            "account_id": "account",
        }
        return {"auth.json": json.dumps({"tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"})}

    def answer(self, handler):
        if not handler.path.endswith("/oauth/token"):
            return 404, b"{}"
        with self._lock:
            if f"refresh-{self._serial}".encode() not in handler.body:
                self.reuses += 1
                return 400, b'{"error": "invalid_grant", "code": "refresh_token_reused"}'
            self._serial, self.refreshes = self._serial + 1, self.refreshes + 1
            self.access_token = token = _jwt(f"access-{self._serial}", time.time() + 86400)
            fresh = {"access_token": token, "id_token": token, "refresh_token": f"refresh-{self._serial}"}
        time.sleep(0.3)  # The vendor's latency is the window in which another run can use the same token.
        return 200, json.dumps({**fresh, "expires_in": 86400, "scope": " ".join(SCOPES)}).encode()


@contextmanager
def running(folder: Path):
    """Yields the vendor, with the environment set so that the vendors' names lead to it."""
    vendor = Vendor()
    authority, tls = certificate(folder, "platform.claude.com", "auth.openai.com", "chatgpt.com")
    with Site(answer=vendor.answer, tls=tls) as site, company_proxy(site) as proxy:
        os.environ.update(
            HTTPS_PROXY=proxy.url, NODE_EXTRA_CA_CERTS=str(authority), CODEX_CA_CERTIFICATE=str(authority)
        )
        yield vendor
