"""A connection to Ray: the caller's own, one to a cluster, or one to a new Ray on this machine."""

import logging
import os
import socket
from typing import Any
from urllib.parse import urlsplit

from longneedle.core.errors import LongneedleError, brief, require


class RayConnection:
    def __init__(self, address: str | None, local_cpus: int | None = None) -> None:
        self._ray: Any = require("ray", "ray")
        self._address = address
        self._local_cpus = local_cpus
        self._started = False
        if address:
            _check_reachable(address)

    def open(self) -> Any:
        """Give the `ray` module, connected."""
        if self._ray.is_initialized():  # The caller's own connection is used, and left open.
            return self._ray
        options: dict[str, Any] = {"logging_level": logging.ERROR}
        if not self._address:
            options |= {"num_cpus": self._local_cpus, "include_dashboard": False}
            # Ray gives its workers a niceness of 15, at which a busy machine starves them.
            os.environ.setdefault("RAY_worker_niceness", "0")
        try:
            self._ray.init(self._address or "local", **options)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise LongneedleError(
                f"Cannot reach Ray at {self._address or 'this machine'}: {brief(error)}. "
                "Check `ray_address=`."
            ) from None
        self._started = True
        return self._ray

    def close(self) -> None:
        if self._started:
            self._ray.shutdown()
            self._started = False


def _check_reachable(address: str) -> None:
    """Ray itself retries a wrong address for minutes."""
    try:
        place = urlsplit(address if "://" in address else f"//{address}")
        if place.port:  # "auto" has none.
            socket.create_connection((place.hostname, place.port), timeout=5).close()
    except (OSError, ValueError) as error:
        raise LongneedleError(f"Cannot reach Ray at {address}: {brief(error)}.") from None
