"""Who may open the console: where it listens, and what a browser must show."""

import hmac
import secrets
import ssl
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from trundle_host.common.ports import LOOPBACK
from trundle_host.errors import TrundleError, cause_of

_LOOPBACK_NAMES = {LOOPBACK, "localhost", "::1"}


class Access:
    """It opens no socket itself."""

    def __init__(
        self, host: str = LOOPBACK, certificate: Path | None = None, key: Path | None = None
    ) -> None:
        self.host = host.strip("[]").lower()
        self.secret = secrets.token_urlsafe(24)
        # The ticket works once. It goes on the browser's command line, which other users can read,
        # in place of the secret.
        self.ticket: str | None = secrets.token_urlsafe(24)
        is_loopback = self.host == "localhost"
        with suppress(ValueError):
            address = ip_address(self.host or "0.0.0.0")
            is_loopback = address.is_loopback
            if address.is_unspecified:
                raise TrundleError(f"--host {host}: give the name that browsers will use")
        if not (is_loopback or certificate):
            raise TrundleError(
                f"--host {host}: other computers could read the secret; add --cert and --key"
            )
        if key and not certificate:
            raise TrundleError("--key goes with a certificate; add --cert")
        self._names = {self.host} | (_LOOPBACK_NAMES if is_loopback else set())
        self.tls = _tls(certificate, key) if certificate else None
        self._scheme = "https" if certificate else "http"

    def url(self, port: int, secret: str) -> str:
        """The secret is in the fragment, which a browser never sends and no proxy logs."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self._scheme}://{host}:{port}/#{secret}"

    def knows_host(self, header: str) -> bool:
        """Whether the Host header is ours. Any other name means DNS rebinding by another site."""
        try:
            return "@" not in header and urlsplit(f"//{header}").hostname in self._names
        except ValueError:
            return False

    def is_own_page(self, origin: str, host: str) -> bool:
        return origin.lower() == f"{self._scheme}://{host.lower()}"

    def admits(self, given: str) -> bool:
        if self.ticket and hmac.compare_digest(given.encode(), self.ticket.encode()):
            self.ticket = None
            return True
        return hmac.compare_digest(given.encode(), self.secret.encode())


def _tls(certificate: Path, key: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    files = f"{certificate} and {key}" if key else certificate
    try:
        context.load_cert_chain(certificate, key)
    except ssl.SSLError:
        raise TrundleError(f"{files}: must be a PEM certificate and its private key") from None
    except OSError as error:
        raise TrundleError(f"{files}: {cause_of(error)}") from None
    return context
