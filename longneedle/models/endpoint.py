"""A server's address, and the key that may be sent to it."""

import base64
import ipaddress
import os
import re
from collections.abc import Iterator
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from longneedle.core.errors import LongneedleError
from longneedle.core.hashing import short_checksum
from longneedle.models.redaction import is_credential

OPENAI_URL = "https://api.openai.com/v1"
_OPENAI_HOST = "api.openai.com"
_DEFAULT_PORTS = {"http": 80, "https": 443}
_VERSION_PARAMETER = "api-version"  # This is Azure's, and is no secret.
_ROUTE_WORD = re.compile(r"[a-z]{0,12}|v\d\w{0,6}")  # Such as "openai" or "v1beta".


class Endpoint:
    """Any part of a URL but its host may be a secret, so messages name the `host` alone.

    Raises:
        LongneedleError: If the address or the key is malformed.
    """

    def __init__(self, api_url: str, api_key: str | None = None) -> None:
        url = _parsed(api_url)
        if url is None:
            raise LongneedleError("`api_url=` must be an address like http://localhost:8000/v1.")
        self._url = url
        self.host = url.netloc.rpartition("@")[2]
        self.base_url = f"{url.scheme}://{self.host}{url.path.rstrip('/')}"
        self.query = dict(parse_qsl(url.query, keep_blank_values=True))
        self._is_loopback = _is_loopback(url.hostname or "")
        self.takes_openai_variables = self._is_loopback or _is_for_openai_key(url)
        self._key = _checked_key(api_key or self._key_from_environment())

    @property
    def machine(self) -> str:
        """The host without its port. All the names of loopback are one."""
        return "localhost" if self._is_loopback else self._url.hostname or ""

    def identity(self) -> dict[str, str]:
        """A gateway may choose the model by the path or the query, so those count too."""
        port = self._url.port or _DEFAULT_PORTS[self._url.scheme]
        parameters = [
            f"{name}={value}"
            for name, value in sorted(self.query.items())
            if name != _VERSION_PARAMETER and not is_credential(name)
        ]
        route = "&".join([self._url.path.rstrip("/"), *parameters])
        return {"host": f"{self.machine}:{port}", "path": short_checksum(route)}

    def authorization(self) -> str:
        if self._url.username or self._url.password:
            return f"Basic {self._encoded_login()}"
        return f"Bearer {self._key or 'none'}"

    def secrets(self) -> Iterator[str]:
        yield self._key
        if self._url.username or self._url.password:
            yield from (*self._login(), self._encoded_login())
        yield from (value for name, value in self.query.items() if name != _VERSION_PARAMETER)
        yield from (name for name, value in self.query.items() if not value)
        parts = map(unquote, self._url.path.split("/"))
        yield from (part for part in parts if not _ROUTE_WORD.fullmatch(part))

    def advice_on_key(self) -> str:
        if self.takes_openai_variables:
            return "Check `api_key=`, LONGNEEDLE_API_KEY or OPENAI_API_KEY."
        return (
            "Check `api_key=` or LONGNEEDLE_API_KEY. OPENAI_API_KEY is not sent to this host: it "
            "goes only to OpenAI, to the host in OPENAI_BASE_URL and to loopback."
        )

    def _key_from_environment(self) -> str:
        own_key = os.environ.get("LONGNEEDLE_API_KEY", "")
        openai_key = os.environ.get("OPENAI_API_KEY", "")
        if _is_for_openai_key(self._url):
            return openai_key or own_key
        if self._is_loopback:
            return own_key or openai_key
        return own_key

    def _login(self) -> tuple[str, str]:
        return unquote(self._url.username or ""), unquote(self._url.password or "")

    def _encoded_login(self) -> str:
        return base64.b64encode(":".join(self._login()).encode()).decode()


def _parsed(address: str) -> SplitResult | None:
    try:
        url = urlsplit(address.strip())
        port = url.port
    except ValueError:
        return None
    if url.scheme not in _DEFAULT_PORTS or not url.hostname or port == 0:
        return None
    return url


def _is_loopback(hostname: str) -> bool:
    try:
        return ipaddress.ip_address(hostname).is_loopback
    except ValueError:
        return hostname == "localhost"


def _is_for_openai_key(url: SplitResult) -> bool:
    """Over plain HTTP, the key goes only where OPENAI_BASE_URL itself says HTTP."""
    hostname = url.hostname or ""
    # OpenAI's regions have hosts such as eu.api.openai.com.
    if url.scheme == "https" and (
        hostname == _OPENAI_HOST or hostname.endswith(f".{_OPENAI_HOST}")
    ):
        return True
    base_url = _parsed(os.environ.get("OPENAI_BASE_URL", ""))
    if base_url is None or base_url.hostname != hostname:
        return False
    return url.scheme in ("https", base_url.scheme)


def _checked_key(key: str) -> str:
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise LongneedleError("The API key holds characters that no key has. Copy it again.")
    return key
