"""A name and an address for a member whose user gave none."""

import fcntl
import hashlib
import itertools
import os
import re
import socket
import tempfile
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from ballast_client.client import BallastError


def member_name(job: str, kind: str, number: object = None) -> str:
    """HOST-KIND-NUMBER. The default number is the lowest free on this host, so a restart gets its name back."""
    host = re.sub(r"[^A-Za-z0-9.-]", "-", socket.gethostname()).lstrip(".-")[:80]
    return f"{host}-{kind}-{_lowest_free_number(f'{job}/{kind}') if number is None else number}"


def _lowest_free_number(key: str) -> int:
    folder = Path(tempfile.gettempdir(), f"ballast-{os.getuid()}")
    stem = hashlib.sha256(key.encode()).hexdigest()[:16]
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        return next(number for number in itertools.count() if _lock_for_life(folder / f"{stem}-{number}"))
    except OSError as error:
        raise BallastError(f"cannot choose a member name ({error}); give one, or set TMPDIR") from error


def _lock_for_life(path: Path) -> bool:
    """The descriptor stays open, and the kernel frees the lock however this process ends."""
    descriptor = os.open(path, os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return False
    return True


def own_address(url: str) -> str:
    """POD_IP, or else the address of the interface that leads to Ballast."""
    if pod_ip := os.environ.get("POD_IP"):
        return pod_ip
    try:
        # IPv4 first, as Paddle knows nothing else. Connecting a datagram socket sends nothing.
        routes = socket.getaddrinfo(urlsplit(url).hostname, 9, type=socket.SOCK_DGRAM)
        family, kind, _, _, address = min(routes, key=lambda route: route[0] != socket.AF_INET)
        with socket.socket(family, kind) as probe:
            probe.connect(address)
            return str(probe.getsockname()[0])
    except (OSError, ValueError) as error:
        raise BallastError(f"cannot find a route to Ballast at {url}: {error}") from error


def command_digest(command: Sequence[str]) -> str:
    """Equal for the members of one launch. Slurm's number for the job tells a second launch from the first."""
    scheduled = os.environ.get("SLURM_ARRAY_JOB_ID") or os.environ.get("SLURM_JOB_ID", "")
    return hashlib.sha256(os.fsencode("\0".join([scheduled, *command]))).hexdigest()[:32]


def endpoint(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host and not host.startswith("[") else f"{host}:{port}"


def reserve_port() -> socket.socket:
    """Holds a free port until the socket is closed."""
    holder = socket.socket()
    holder.bind(("", 0))
    return holder
