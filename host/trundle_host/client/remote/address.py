"""Where a service listens. In both forms, access needs a file that only its user can open.

unix:PATH      a socket
loopback:PATH  a file with a port on 127.0.0.1 and a secret, for systems without such sockets
"""

import getpass
import json
import os
import re
import secrets
import socket
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from trundle_host.common.ports import LOOPBACK
from trundle_host.errors import LinkError, TrundleError, cause_of
from trundle_host.runtimes.base import SERVICE_SCHEMES

_TIMEOUT_S = 5.0
_LONGEST_NAME = 32  # a socket's whole path may have about 100 bytes
_LARGEST_KEY_FILE = 1024


@dataclass(frozen=True)
class Address:
    scheme: str
    path: Path

    def __str__(self) -> str:
        return f"{self.scheme}:{self.path}"

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """None for anything that is not a service's address, such as a serial port."""
        scheme, _, path = text.partition(":")
        if scheme not in SERVICE_SCHEMES or not path:
            return None
        if scheme == "unix" and not hasattr(socket, "AF_UNIX"):
            raise TrundleError(f"{text}: this system has no such sockets; use loopback:PATH")
        return cls(scheme, Path(os.path.abspath(os.path.expanduser(path))))

    @classmethod
    def named(cls, name: str) -> Self:
        """The usual address for a port, which stays the same when the service is restarted."""
        stem = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[-_LONGEST_NAME:]
        if hasattr(socket, "AF_UNIX"):
            return cls("unix", _private_folder() / f"{stem}.sock")
        return cls("loopback", _private_folder() / f"{stem}.key")

    def connect(self) -> tuple[socket.socket, str]:
        """Returns a connection, and the secret to greet the service with."""
        try:
            if self.scheme == "loopback":
                port, secret = self._read_key()
                connection = socket.create_connection((LOOPBACK, port), _TIMEOUT_S)
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                return connection, secret
            with ExitStack() as unless_done:
                connection = unless_done.enter_context(socket.socket(socket.AF_UNIX))
                connection.settimeout(_TIMEOUT_S)
                connection.connect(str(self.path))
                unless_done.pop_all()
            return connection, ""
        except (FileNotFoundError, ConnectionRefusedError):
            raise LinkError(f"{self}: no service is there; `trundle serve` starts one") from None
        except PermissionError:
            raise LinkError(f"{self}: only the user who runs the service may connect") from None
        except OSError as error:
            raise LinkError(f"{self}: {cause_of(error)}") from None

    def is_served(self) -> bool:
        try:
            self.connect()[0].close()
        except LinkError:
            return False
        return True

    def require_free(self) -> None:
        if self.is_served():
            raise TrundleError(f"{self}: another service is listening there")

    def listen(self) -> tuple[socket.socket, str]:
        """A listening socket, and the secret that its clients must give. Remove `path` after."""
        try:
            self._remove_stale()
            with ExitStack() as unless_done:
                if self.scheme == "unix":
                    listener, secret = unless_done.enter_context(socket.socket(socket.AF_UNIX)), ""
                    listener.bind(str(self.path))
                    self.path.chmod(0o600)  # nobody can connect before `listen`
                    listener.listen()
                else:
                    listener = unless_done.enter_context(socket.create_server((LOOPBACK, 0)))
                    secret = secrets.token_hex(32)
                    key = {"port": listener.getsockname()[1], "secret": secret}
                    file = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
                    with open(file, "w", encoding="ascii") as text:
                        json.dump(key, text)
                unless_done.pop_all()
            return listener, secret
        except OSError as error:
            raise TrundleError(f"{self}: cannot listen there: {cause_of(error)}") from None

    def _remove_stale(self) -> None:
        """Remove the socket or key file that a killed service has left, but no other file."""
        if not self.path.exists():
            return
        self.require_free()
        if self.scheme == "loopback":
            self._read_key()
        elif not self.path.is_socket():
            raise TrundleError(f"{self}: is a file, not a socket; choose another path")
        self.path.unlink()

    def _read_key(self) -> tuple[int, str]:
        with self.path.open("rb") as file:
            text = file.read(_LARGEST_KEY_FILE)
        try:
            key = json.loads(text)
            if 0 < key["port"] < 1 << 16:
                return int(key["port"]), str(key["secret"])
        except (ValueError, TypeError, KeyError, RecursionError):
            pass
        raise LinkError(f"{self}: is not a file that `trundle serve` wrote")


def _private_folder() -> Path:
    user = os.getuid() if hasattr(os, "getuid") else getpass.getuser()
    runtime = os.environ.get("XDG_RUNTIME_DIR", "")  # after `su` it may be another user's
    folder = Path(runtime if os.access(runtime, os.W_OK) else tempfile.gettempdir())
    folder /= f"trundle-{user}"
    folder.mkdir(0o700, exist_ok=True)
    status = folder.lstat()
    if isinstance(user, int) and (status.st_uid != user or status.st_mode & 0o077):
        raise TrundleError(f"{folder}: others can use this folder; remove it, or give --listen")
    return folder
