"""Where a broker is, and how to be let in."""

import os
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn, Self
from urllib.parse import urlsplit

from trundle_host.common import feedback
from trundle_host.common.file_uses import note_input
from trundle_host.errors import TrundleError

USER = "TRUNDLE_MQTT_USER"
PASSWORD = "TRUNDLE_MQTT_PASSWORD"

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: ssl.SSLContext | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)

    @classmethod
    def of(
        cls, url: str, ca: Path | None = None, cert: Path | None = None, key: Path | None = None
    ) -> Self:
        """
        url         mqtt://HOST:PORT or mqtts://HOST:PORT. The login comes from the environment
        ca          the authorities to trust, in place of the system's
        cert, key   the vehicle's own certificate, if the broker asks for one
        """
        # No message here repeats the address, which may hold a password after all.
        if "@" in url:
            raise TrundleError(
                f"the broker's address must not hold a login, which others could read; "
                f"set {USER} and {PASSWORD}"
            )
        try:
            parts = urlsplit(url)
            host, port = parts.hostname, _PORTS[parts.scheme] if parts.port is None else parts.port
            if not (host and host.encode("idna") and port and parts.scheme in _PORTS):
                raise ValueError
            if parts.path.strip("/") or parts.query or parts.fragment:
                raise ValueError
        except (ValueError, KeyError):
            raise TrundleError(
                "write the broker as mqtt://HOST:PORT or mqtts://HOST:PORT"
            ) from None
        secure = parts.scheme == "mqtts"
        if not secure and (ca or cert or key):
            raise TrundleError("certificates are for TLS: write the broker as mqtts://HOST:PORT")
        user, password = os.environ.get(USER) or None, os.environ.get(PASSWORD) or None
        if password and not user:
            raise TrundleError(f"{PASSWORD} is set, but {USER} is not")
        if password and not secure and host not in _THIS_MACHINE:
            feedback.warn("The password crosses the network as plain text; mqtts:// would hide it.")
        return cls(host, port, _tls(ca, cert, key) if secure else None, user, password)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"


def _tls(ca: Path | None, cert: Path | None, key: Path | None) -> ssl.SSLContext:
    def no_prompt() -> NoReturn:
        raise TrundleError(f"{key or cert}: the key is encrypted; give one without a passphrase")

    for path in filter(None, (ca, cert, key)):
        if not path.is_file():
            raise TrundleError(f"{path}: no such file")
        note_input(path)
    if key and not cert:
        raise TrundleError(f"{key}: a key needs its certificate")
    try:
        context = ssl.create_default_context(cafile=ca)
    except ssl.SSLError:
        raise TrundleError(f"{ca}: holds no certificate in PEM form") from None
    try:
        if cert:
            context.load_cert_chain(cert, key, no_prompt)
    except ssl.SSLError:
        raise TrundleError(f"{cert}: is not a PEM certificate with its own key") from None
    return context
