"""The leader's talk with Ballast about one model."""

import concurrent.futures
import contextlib
import logging
import multiprocessing.util
import time
import uuid
from dataclasses import dataclass, field
from typing import Any

import msgspec

from ballast_client._background import in_background
from ballast_client._plugin.cycle import Cycle, Measured
from ballast_client._plugin.settings import Settings
from ballast_client._plugin.verdict import KEEP, OWN_BALANCER, Reply, Verdict, WrongAnswer, checked_plan
from ballast_client.client import BallastError, Client, Refused, Unreachable, job_path
from ballast_client.roster._identity import member_name

# The longest that serving stands still for Ballast, which it does only when the ranks have changed.
_LONGEST_STALL_SECONDS = 5.0
_LONGEST_SERVER_WAIT_SECONDS = 60.0
# How long a starting engine tries to reach a Ballast that is away.
_START_PATIENCE_SECONDS = 3.0
_NOT_INSTALLED = "not-installed"
# A good placement outlasts a restart of Ballast, but not a change in the traffic.
_CYCLES_WITHOUT_BALLAST = 2


@dataclass(frozen=True)
class Answer:
    verdict: Verdict
    reason: str
    table_id: str | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Question:
    cycle: Cycle
    answer: "concurrent.futures.Future[Answer]"
    seconds: float
    deadline: float

    def is_over(self) -> bool:
        return self.answer.done() or time.monotonic() >= self.deadline


class Replica:
    def __init__(self, settings: Settings, job: str, log: logging.Logger) -> None:
        self._settings = settings
        self._job = job
        self._log = log
        self._name = settings.replica
        self._incarnation = uuid.uuid4().hex
        self._cycles = 0
        self._declared = False
        # That of the plan which the engine has in full. `_NOT_INSTALLED` while it has made its own maps.
        self._table_id: str | None = _NOT_INSTALLED
        # For how many more cycles the engine keeps its placement if Ballast stays away. 0 unless Ballast placed it.
        self._patience = 0
        self._trouble: object = None
        self._noted: set[str] = set()

    def ask(self, cycle: Cycle, measured: Measured) -> Question:
        """Returns at once."""
        seconds = min(self._settings.timeout, _LONGEST_STALL_SECONDS) if cycle.must_move else self._settings.timeout
        self._name = self._name or member_name(self._job, "engine")
        own: dict[str, Any] = {"incarnation": self._incarnation, "shadow": self._settings.shadow}
        if cycle.loads is None:
            path = self._path("start")
        else:
            self._cycles += 1
            path = self._path("cycles", self._cycles)
            # Routes for NEAREST have no id, so only one that matches nothing makes Ballast send them again.
            takes_routes = cycle.deployment.dispatch == "NEAREST" and cycle.deployment.tables is not None
            own["tableId"] = self._table_id if takes_routes or self._table_id != _NOT_INSTALLED else None
        answer = in_background(lambda: self._call(cycle, path, cycle.request(measured, own), seconds))
        return Question(cycle, answer, seconds, time.monotonic() + seconds)

    def verdict(self, question: Question) -> Verdict:
        """Waits until the question is over. Whatever went wrong, the verdict is one that the engine can serve on."""
        concurrent.futures.wait([question.answer], max(0.0, question.deadline - time.monotonic()))
        try:
            if not question.answer.done():
                raise Unreachable(f"Ballast at {Client().url} did not answer within {question.seconds:g} s")
            answer = question.answer.result()
        except Exception as error:
            return self.without_ballast(error, question.cycle.must_move)
        if self._trouble is not None:
            self._log.info("Ballast answers for job %s again", self._job)
        self._trouble = None
        self._follow(question.cycle, answer)
        asked = "the start" if question.cycle.loads is None else f"cycle {self._cycles}"
        self._log.info("Ballast's answer to %s of job %s: %s", asked, self._job, answer.reason)
        for note in answer.notes:
            if note not in self._noted:
                self._noted.add(note)
                self._log.warning("Ballast notes for job %s: %s", self._job, note)
        return answer.verdict

    def without_ballast(self, error: Exception, must_move: bool = True) -> Verdict:
        is_refused = isinstance(error, Refused) and error.status < 500
        if isinstance(error, Refused):
            self._recover_from(error)
        if must_move or is_refused or not self._patience:
            verdict, self._patience, self._table_id = OWN_BALANCER, 0, _NOT_INSTALLED
        else:
            verdict, self._patience = KEEP, self._patience - 1
        self._report(error, verdict)
        return verdict

    def _follow(self, cycle: Cycle, answer: Answer) -> None:
        verdict = answer.verdict
        is_placed = not verdict.own_balancer and (cycle.loads is not None or verdict.plan is not None)
        self._patience = _CYCLES_WITHOUT_BALLAST if is_placed else 0
        # A resize takes no table, so the next cycle asks for it.
        if verdict.own_balancer or cycle.must_move:
            self._table_id = _NOT_INSTALLED
        elif verdict.plan is not None:
            self._table_id = answer.table_id

    def _recover_from(self, refusal: Refused) -> None:
        if refusal.status == 404:
            self._declared = False
        if refusal.status == 409 and refusal.problem.get("field") == "incarnation":
            # Another process has this name, as when containers share a host name.
            self._incarnation = uuid.uuid4().hex
            self._name = self._settings.replica or member_name(self._job, "engine", self._incarnation[:6])

    def _report(self, error: Exception, verdict: Verdict) -> None:
        """Logs each trouble once, however many cycles it lasts."""
        trouble = (type(error), getattr(error, "status", None), verdict.own_balancer)
        if trouble != self._trouble:
            instead = "uses its own balancer" if verdict.own_balancer else "keeps its placement"
            unexpected = None if isinstance(error, BallastError) else error
            message = "No plan from Ballast for job %s, so the engine %s: %s"
            self._log.warning(message, self._job, instead, repr(error) if unexpected else error, exc_info=unexpected)
        self._trouble = trouble

    def _call(self, cycle: Cycle, path: str, request: bytes, seconds: float) -> Answer:
        # Its retries end a little early, so that the log can have their cause.
        patience = 0.8 * seconds if cycle.loads else min(0.8 * seconds, _START_PATIENCE_SECONDS)
        client = Client(patience=patience, timeout=seconds, quiet=True)
        if not self._declared:
            self._declare(client, cycle)
        # A plan that takes the server longer than this is kept for the next cycle.
        body = client.send("PUT", path, request, wait=min(seconds * 2 / 3, _LONGEST_SERVER_WAIT_SECONDS))
        try:
            reply = msgspec.json.decode(body, type=Reply)
        except msgspec.DecodeError as error:
            raise WrongAnswer(f"the reply from {client.url} is not the answer to a cycle: {error}") from error
        is_own = reply.shadow or self._settings.shadow
        verdict = Verdict(is_own, None if is_own else checked_plan(cycle, reply), reply.sample)
        return Answer(verdict, reply.reason, reply.table_id, reply.notes)

    def _declare(self, client: Client, cycle: Cycle) -> None:
        """Only a job that is not there: a declaration would replace what an operator has set."""
        path = job_path(self._job, "experts")
        try:
            client.call("GET", path)
        except Refused as refusal:
            if refusal.status != 404:
                raise
            client.call("PUT", path, cycle.declaration())
        self._declared = True
        # Unlike atexit, this also runs in the child processes that ranks are.
        multiprocessing.util.Finalize(None, self._leave, (client.url,), exitpriority=0)

    def _leave(self, url: str) -> None:
        """Tells Ballast that this replica has stopped on purpose."""
        with contextlib.suppress(BallastError):
            client = Client(url, patience=0, timeout=1, quiet=True)
            client.call("DELETE", self._path(), query={"incarnation": self._incarnation})

    def _path(self, *parts: object) -> str:
        return job_path(self._job, "experts", "replicas", self._name, *parts)
