"""A client of federated rounds, for any training code."""

import contextlib
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from ballast_client._background import repeat
from ballast_client.client import BallastError, Client, log
from ballast_client.federation import LONG_POLL_SECONDS, ClientInfo, Federation, FederationFailed, Result, to_seconds


@dataclass(frozen=True)
class Assignment:
    """One round's work, to start from `model`. `unwanted` is set when a heartbeat finds that it cannot count."""

    round: int
    iterations: int
    seconds_left: float
    heartbeat_seconds: float
    unwanted: threading.Event = field(default_factory=threading.Event, compare=False, repr=False)
    model: str | None = None


class FederatedClient:
    """Registers, waits to be chosen, trains and reports, until the job ends."""

    def __init__(self, job: str, client_id: str, info: ClientInfo | None = None, client: Client | None = None) -> None:
        self._federation = Federation(job, client)
        self._client = self._federation.client
        self.id = client_id
        self.info = info or ClientInfo()

    def run(self, train: Callable[[Assignment], Result], *, max_failures: int = 3) -> None:
        """Returns when the job finishes, and raises `FederationFailed` when it fails.

        If `train` raises, that is logged and reported, so that another client takes the place. The client goes on,
        unless that makes `max_failures` in a row: then the exception is raised.
        """
        self.register()
        failures = 0
        try:
            while assignment := self.next_assignment():
                try:
                    result, failures = self._train(train, assignment), 0
                except Exception as error:
                    result, failures = Result(failure=f"{type(error).__name__}: {error}"), failures + 1
                    if failures >= max_failures:
                        with contextlib.suppress(BallastError):
                            self.report(assignment.round, result)
                        raise
                    log.exception("Client %s failed in round %d, and goes on", self.id, assignment.round)
                self.report(assignment.round, result)
        finally:
            with contextlib.suppress(BallastError):
                self._client.call("POST", self.path("leave"), patience=0)

    def register(self) -> None:
        self._client.call("PUT", self.path(), self.info.to_json())

    def poll(self, wait: float | None = None) -> Any:
        """The strategy, as the API's JSON."""
        return self._client.call("GET", self.path("strategy"), wait=wait)

    def next_assignment(self) -> Assignment | None:
        """Waits to be chosen. None means that the job has finished."""
        while (told := self.poll(LONG_POLL_SECONDS))["nextState"] == "WAIT":
            log.info("Client %s waits; the job is at round %d", self.id, told["round"])
            time.sleep(to_seconds(told["retryAfter"]))
        if told["failed"]:
            raise FederationFailed(told["reason"])
        if told["nextState"] == "FINISH":
            return None
        return Assignment(
            told["round"],
            told["iterationNum"],
            to_seconds(told["timeLeft"]),
            to_seconds(told["heartbeatInterval"]),
            model=told.get("model"),
        )

    def report(self, round_number: int, result: Result) -> str:
        """Returns COUNTED, LATE, REPEATED or FAILED."""
        receipt = self._client.call("POST", self.path("results"), result.to_json(round_number))
        log.info("Client %s reported round %d: %s", self.id, round_number, receipt["detail"])
        return str(receipt["outcome"])

    def keep_alive(self, interval: float, stop: threading.Event, on_reply: Callable[[Any], None]) -> threading.Thread:
        """Sends heartbeats from a thread of its own until `stop` is set. One that fails costs nothing."""

        def beat() -> float:
            told = self._client.call("POST", self.path("heartbeat"), patience=0, expect="heartbeatInterval")
            on_reply(told)
            return to_seconds(told["heartbeatInterval"])

        return repeat(f"A heartbeat of client {self.id}", beat, stop, first_pause=interval, retry_pause=interval / 4)

    def path(self, *parts: object) -> str:
        return self._federation.path("clients", self.id, *parts)

    def _train(self, train: Callable[[Assignment], Result], assignment: Assignment) -> Result:
        def notice(told: Any) -> None:
            if (told["nextState"], told["round"]) != ("JOIN", assignment.round):
                assignment.unwanted.set()

        done = threading.Event()
        heartbeats = self.keep_alive(assignment.heartbeat_seconds, done, notice)
        started = time.monotonic()
        try:
            result = train(assignment)
            return result if result.seconds is not None else replace(result, seconds=time.monotonic() - started)
        finally:
            done.set()
            heartbeats.join()
