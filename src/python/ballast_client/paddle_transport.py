"""Connects Paddle's stock `FLClient` to Ballast, in place of its brpc coordinator."""

import re
import threading
import time
from typing import Any

from ballast_client.client import BallastError, Client
from ballast_client.federated_client import FederatedClient


class PaddleTransport:
    """The two calls that `FLClient` makes of its `_client_ptr`, in Paddle's own text messages.

    The stock client trains, pushes and pulls in each epoch, so a push that follows a JOIN is that round's result.
    A pull never waits: the other workers would be stuck at the barrier.
    """

    def __init__(self, job: str, client_id: str, client: Client | None = None) -> None:
        self._client = client or Client()
        self._member = FederatedClient(job, client_id, client=self._client)
        self._joined: tuple[int, float] | None = None
        self._closed = threading.Event()
        self._heartbeats: threading.Thread | None = None

    def push_fl_client_info_sync(self, text: str) -> None:
        """An empty text is only a heartbeat."""
        if text and self._joined is not None:
            number, since = self._joined
            query = {"round": number, "seconds": f"{time.monotonic() - since:.3f}"}
            self._send("POST", self._member.path("results"), text, query)
            self._joined = None
        # The result has gone with its round, or else belongs to none.
        info = re.sub(r"^local_training_result\s*\{[^}]*\}", "", text, flags=re.MULTILINE)
        strategy = self._send("PUT", self._member.path(), info)
        if self._heartbeats is None:
            self._heartbeats = self._member.keep_alive(_flag(strategy, "heartbeat_interval"), self._closed, self._hear)

    def pull_fl_strategy(self) -> str:
        if self._heartbeats is None:
            self.push_fl_client_info_sync("")
        strategy = self._send("GET", self._member.path("strategy"))
        if 'next_state: "JOIN"' not in strategy:
            self._joined = None
        elif self._joined is None or self._joined[0] != _flag(strategy, "round"):
            self._joined = (int(_flag(strategy, "round")), time.monotonic())
        return strategy

    def close(self) -> None:
        """Stops the heartbeats, which otherwise last as long as the job or the process."""
        self._closed.set()

    def _hear(self, told: Any) -> None:
        if told["nextState"] == "FINISH":
            self.close()

    def _send(self, method: str, path: str, text: str | None = None, query: dict[str, Any] | None = None) -> str:
        data = None if text is None else text.encode()
        reply = self._client.send(method, path, data, media_type="text/plain", query=query).decode(errors="replace")
        if "next_state:" not in reply:
            raise BallastError(
                f"{self._client.url} sent no strategy, which Paddle would take for JOIN: {reply[:200]!r}"
            )
        return reply


def attach(fl_client: Any, job: str, client: Client | None = None) -> PaddleTransport:
    """Call it after `set_basic_config`. The client's id is its worker index."""
    transport = PaddleTransport(job, str(fl_client.worker_index), client)
    fl_client._client_ptr = transport
    return transport


def _flag(strategy: str, name: str) -> float:
    match = re.search(rf"--{name}=([\d.]+)", strategy)
    if match is None:
        raise BallastError(f"the strategy has no --{name}: {strategy!r}")
    return float(match[1])
