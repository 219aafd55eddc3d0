"""HTTP calls to Ballast, with retries."""

import functools
import gzip
import json
import logging
import os
import random
import re
import ssl
import time
import uuid
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote, urlencode

import urllib3

from ballast_client._connections import pool_manager

DEFAULT_URL = "http://127.0.0.1:8080"

_RETRIED_STATUSES = frozenset({429, 502, 503, 504})
_GZIP_FROM_BYTES = 64 * 1024
_LONGEST_PAUSE = 5.0
_CONNECT_SECONDS = 5.0
_QUOTED_CHARACTERS = 200

log = logging.getLogger("ballast_client")


class BallastError(Exception):
    """A call to Ballast failed."""


class Refused(BallastError):
    """The server said no. The message is its own, and `problem` holds all the fields of its reply."""

    def __init__(self, status: int, problem: dict[str, Any]) -> None:
        super().__init__(status, problem)
        self.status = status
        self.problem = problem

    @property
    def final(self) -> bool:
        """False for a fault of the server and for a proxy's page, which say nothing against the request."""
        return self.status < 500 and self.problem.get("status") == self.status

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
    with back-off for `patience` seconds. `timeout` bounds each attempt, from its start to the reply's last byte.
    `quiet` keeps retries out of the log. A call that fails raises a `BallastError`, whatever answered it.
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
        # A token that comes from a file often ends in a line break.
        self._token = (token or os.environ.get("BALLAST_TOKEN", "")).strip()
        self._pool = pool_manager()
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
        expect: str | None = None,
    ) -> Any:
        """Sends JSON to a path under /api/v1 and returns the reply's JSON. `wait` seconds make it a long poll.

        A reply without the field `expect` is taken to come from another service, and the call is tried again.
        """
        data = None if body is None else json.dumps(body, separators=(",", ":")).encode()
        read = functools.partial(_as_json, expect=expect)
        return self._exchange(method, path, data, "application/json", query, wait, patience, read)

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
        return bytes(self._exchange(method, path, data, media_type, query, wait, patience, _as_bytes))

    def _exchange(
        self,
        method: str,
        path: str,
        data: bytes | None,
        media_type: str,
        query: Mapping[str, object] | None,
        wait: float | None,
        patience: float | None,
        read: Callable[[Any], Any],
    ) -> Any:
        headers = self._headers(method, media_type)
        connect = _CONNECT_SECONDS
        if data is not None and len(data) >= _GZIP_FROM_BYTES:
            data, headers["Content-Encoding"] = gzip.compress(data, compresslevel=1), "gzip"
            # urllib3 sends the body within the time for connecting.
            connect = self._timeout
        parameters = {name: value for name, value in (query or {}).items() if value is not None}
        if wait:
            parameters["wait"] = f"{round(wait * 1000)}ms"
        url = f"{self.url}/api/v1{path}" + (f"?{urlencode(parameters, doseq=True)}" if parameters else "")
        timeout = urllib3.Timeout(total=self._timeout + (wait or 0), connect=min(connect, self._timeout))

        def attempt() -> Any:
            try:
                reply = self._pool.request(method, url, body=data, headers=headers, timeout=timeout)
            except urllib3.exceptions.HTTPError as error:
                if _is_lasting(error):
                    raise BallastError(f"cannot call Ballast at {self.url}: {error}") from error
                raise _TryAgain(self._quote(str(error))) from error
            if reply.status >= 300:
                raise self._failure(reply)
            try:
                return read(reply)
            except (ValueError, RecursionError):
                text = self._quote(reply.data.decode(errors="replace"))
                raise _TryAgain(
                    f"the reply is cut short, or is not Ballast's: '{text}' (HTTP {reply.status})"
                ) from None

        return self._retry(attempt, self.patience if patience is None else patience)

    def _headers(self, method: str, media_type: str) -> dict[str, str]:
        headers = {"Content-Type": media_type, "Accept": f"{media_type}, application/problem+json"}
        if self._token:
            # The library's own complaint would quote the token.
            if not re.fullmatch(r"[!-~]+", self._token):
                raise BallastError("the token has a space or another character that no token has; check BALLAST_TOKEN")
            headers["Authorization"] = f"Bearer {self._token}"
        if method == "POST":
            headers["Idempotency-Key"] = uuid.uuid4().hex
        return headers

    def _retry(self, attempt: Callable[[], Any], patience: float) -> Any:
        give_up_at: float | None = None
        pause = 0.1
        while True:
            try:
                return attempt()
            except _TryAgain as failure:
                cause, asked_pause = str(failure), failure.pause
            if give_up_at is None:
                give_up_at = time.monotonic() + patience
                if patience > 0 and not self._quiet:
                    log.warning("Ballast at %s did not answer; trying for %g s more: %s", self.url, patience, cause)
            left = give_up_at - time.monotonic()
            if left <= 0:
                within = f" within {patience:g} s" if patience else ""
                raise Unreachable(f"Ballast at {self.url} did not answer{within}: {cause}")
            time.sleep(min(left, asked_pause + pause * self._jitter.uniform(0.5, 1.0)))
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _failure(self, reply: Any) -> Exception:
        refusal = Refused(reply.status, self._problem(reply))
        if reply.status not in _RETRIED_STATUSES:
            return refusal
        retry_after = reply.headers.get("Retry-After", "")
        return _TryAgain(str(refusal), float(retry_after) if retry_after.isdecimal() else 0.0)

    def _problem(self, reply: Any) -> dict[str, Any]:
        """A proxy's redirect or error page is no problem document, but its text still helps."""
        if reply.status < 400 and "Location" in reply.headers:
            target = self._quote(reply.headers["Location"])
            return {"detail": f"{self.url} redirects to {target}; set BALLAST_URL to Ballast's own address"}
        try:
            problem = json.loads(reply.data)
        except (ValueError, RecursionError):
            problem = None
        if isinstance(problem, dict) and isinstance(problem.get("detail"), str):
            return {**problem, "detail": self._plain(problem["detail"])}
        return {"detail": self._quote(reply.data.decode(errors="replace")) or "no detail"}

    def _quote(self, text: str) -> str:
        return self._plain(text)[:_QUOTED_CHARACTERS]

    def _plain(self, text: str) -> str:
        """One line that is safe to log: without the token, which a proxy may echo, and without escape codes."""
        line = " ".join((text.replace(self._token, "***") if self._token else text).split())
        return "".join(character if character.isprintable() else "?" for character in line)


class _TryAgain(Exception):
    """One attempt failed. `pause` is the time that the server asked for."""

    def __init__(self, cause: str, pause: float = 0.0) -> None:
        super().__init__(cause)
        self.pause = pause


def _as_json(reply: Any, expect: str | None) -> Any:
    content = None if reply.status != 200 and not reply.data else json.loads(reply.data)
    if expect is not None and not (isinstance(content, dict) and expect in content):
        raise ValueError(f"no {expect}")
    return content


def _as_bytes(reply: Any) -> Any:
    if reply.headers.get("Content-Type", "").startswith("text/html"):
        raise ValueError("a web page")
    return reply.data


def _is_lasting(error: urllib3.exceptions.HTTPError) -> bool:
    """A bad address or certificate stays bad. A handshake that was cut, as by a proxy with no backend, may not."""
    if isinstance(error, urllib3.exceptions.SSLError):
        dropped = (ssl.SSLEOFError, ssl.SSLZeroReturnError, ssl.SSLSyscallError)
        return not any(isinstance(cause, dropped) for cause in error.args)
    return isinstance(error, urllib3.exceptions.LocationValueError)
