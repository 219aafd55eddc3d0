"""HTTP calls to Ballast, with retries."""

import gzip
import json
import logging
import os
import random
import ssl
import time
import uuid
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode

import urllib3

DEFAULT_URL = "http://127.0.0.1:8080"

_RETRIED_STATUSES = frozenset({429, 502, 503, 504})
_GZIP_FROM_BYTES = 64 * 1024
_LONGEST_PAUSE = 5.0

log = logging.getLogger("ballast_client")


class BallastError(Exception):
    """A call to Ballast failed."""


class Refused(BallastError):
    """The server said no. The message is its own, and `problem` holds all the fields of its reply."""

    def __init__(self, status: int, problem: dict[str, Any]) -> None:
        super().__init__(status, problem)
        self.status = status
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.problem.get('detail', 'no detail')} (HTTP {self.status})"


class Unreachable(BallastError):
    """No answer came in time. A write may or may not have taken effect."""


def job_path(job: str, *parts: object) -> str:
    """The path of something in a job, with each part quoted."""
    return "/jobs/" + "/".join(quote(str(part), safe="") for part in (job, *parts))


class Client:
    """A thread-safe connection to one Ballast.

    `url` and `token` default to BALLAST_URL and BALLAST_TOKEN. While the server is away or busy, a call is retried
    with back-off for `patience` seconds. `timeout` bounds each attempt. `quiet` keeps retries out of the log.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        patience: float = 120.0,
        timeout: float = 30.0,
        quiet: bool = False,
    ) -> None:
        address = (url or os.environ.get("BALLAST_URL") or DEFAULT_URL).rstrip("/")
        self.url = address if "://" in address else f"http://{address}"
        self.patience = patience
        self._timeout = timeout
        self._quiet = quiet
        self._token = token or os.environ.get("BALLAST_TOKEN")
        self._pool = urllib3.PoolManager(maxsize=8, retries=False)
        # Its own generator, so that a retry does not disturb the trainer's seeded one.
        self._jitter = random.Random()

    def call(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: Mapping[str, object] | None = None,
        wait: float | None = None,
        patience: float | None = None,
    ) -> Any:
        """Sends JSON to a path under /api/v1 and returns the reply's JSON. `wait` seconds make it a long poll."""
        data = None if body is None else json.dumps(body, separators=(",", ":")).encode()
        reply = self.send(method, path, data, query=query, wait=wait, patience=patience)
        return json.loads(reply) if reply else None

    def send(
        self,
        method: str,
        path: str,
        data: bytes | None = None,
        *,
        media_type: str = "application/json",
        query: Mapping[str, object] | None = None,
        wait: float | None = None,
        patience: float | None = None,
    ) -> bytes:
        """As `call`, for a body and a reply of any `media_type`."""
        headers = {"Content-Type": media_type, "Accept": f"{media_type}, application/problem+json"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        if method == "POST":
            headers["Idempotency-Key"] = uuid.uuid4().hex
        if data is not None and len(data) >= _GZIP_FROM_BYTES:
            data, headers["Content-Encoding"] = gzip.compress(data, compresslevel=1), "gzip"
        parameters = {name: value for name, value in (query or {}).items() if value is not None}
        if wait:
            parameters["wait"] = f"{round(wait * 1000)}ms"
        url = f"{self.url}/api/v1{path}" + (f"?{urlencode(parameters, doseq=True)}" if parameters else "")
        timeout = urllib3.Timeout(connect=min(self._timeout, 5.0), read=self._timeout + (wait or 0))
        return self._retry(method, url, data, headers, timeout, self.patience if patience is None else patience)

    def _retry(
        self,
        method: str,
        url: str,
        data: bytes | None,
        headers: dict[str, str],
        timeout: urllib3.Timeout,
        patience: float,
    ) -> bytes:
        give_up_at: float | None = None
        pause = 0.1
        while True:
            asked_pause = 0.0
            try:
                reply = self._pool.request(method, url, body=data, headers=headers, timeout=timeout)
            except urllib3.exceptions.HTTPError as error:
                if _is_lasting(error):
                    raise BallastError(f"cannot call Ballast at {self.url}: {error}") from error
                cause = str(error)
            else:
                if reply.status < 300:
                    return reply.data
                refusal = Refused(reply.status, _problem(reply.data))
                if reply.status not in _RETRIED_STATUSES:
                    raise refusal
                retry_after = reply.headers.get("Retry-After", "")
                cause, asked_pause = str(refusal), float(retry_after) if retry_after.isdigit() else 0.0
            if give_up_at is None:
                give_up_at = time.monotonic() + patience
                if patience > 0 and not self._quiet:
                    log.warning("Ballast at %s did not answer; trying for %g s more: %s", self.url, patience, cause)
            left = give_up_at - time.monotonic()
            if left <= 0:
                raise Unreachable(f"Ballast at {self.url} did not answer within {patience:g} s: {cause}")
            time.sleep(min(left, asked_pause + pause * self._jitter.uniform(0.5, 1.0)))
            pause = min(2 * pause, _LONGEST_PAUSE)


def _is_lasting(error: urllib3.exceptions.HTTPError) -> bool:
    """A bad address or certificate stays bad. A handshake that was cut, as by a proxy with no backend, may not."""
    if isinstance(error, urllib3.exceptions.SSLError):
        dropped = (ssl.SSLEOFError, ssl.SSLZeroReturnError, ssl.SSLSyscallError)
        return not any(isinstance(cause, dropped) for cause in error.args)
    return isinstance(error, urllib3.exceptions.LocationValueError)


def _problem(body: bytes) -> dict[str, Any]:
    """A proxy's error page is no problem document, but its text still helps."""
    try:
        problem = json.loads(body)
    except ValueError:
        problem = None
    return problem if isinstance(problem, dict) else {"detail": body.decode(errors="replace")[:200]}
