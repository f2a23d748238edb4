"""What the servers that listen on a TCP port share."""

import errno

from trundle_host.errors import TrundleError, cause_of

LOOPBACK = "127.0.0.1"


def cannot_listen(port: int, error: OSError) -> TrundleError:
    """The error for a port that was chosen with `--port` and could not be opened."""
    is_taken = error.errno == errno.EADDRINUSE
    # The standard library adds the address in brackets, which would only repeat the port.
    cause = "already in use" if is_taken else cause_of(error).partition(" (")[0]
    return TrundleError(f"port {port}: {cause}; choose another with --port")
