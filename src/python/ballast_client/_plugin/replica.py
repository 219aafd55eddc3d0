"""One running copy of a model, as its leader speaks for it to Ballast."""

import concurrent.futures
import logging
import time
import uuid
from dataclasses import dataclass
from typing import Any

from ballast_client._background import in_background
from ballast_client._plugin.cycle import KEEP, OWN_BALANCER, Cycle, Verdict, WrongAnswer
from ballast_client._plugin.settings import Settings
from ballast_client.client import Client, Refused, Unreachable, job_path
from ballast_client.roster._identity import member_name

# The longest that serving stands still for Ballast, which it does only when the ranks have changed.
_LONGEST_STALL_SECONDS = 5.0
_LONGEST_SERVER_WAIT_SECONDS = 60.0


@dataclass(frozen=True)
class Answer:
    verdict: Verdict
    shadow: bool
    summary: str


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
        self._shadow = settings.shadow
        self._trouble: object = None

    def ask(self, cycle: Cycle) -> Question:
        """Returns at once."""
        seconds = min(self._settings.timeout, _LONGEST_STALL_SECONDS) if cycle.must_move else self._settings.timeout
        self._name = self._name or member_name(self._job, "engine")
        self._cycles += 1
        number, incarnation = self._cycles, self._incarnation
        answer = in_background(lambda: self._call(cycle, incarnation, number, seconds))
        return Question(cycle, answer, seconds, time.monotonic() + seconds)

    def verdict(self, question: Question) -> Verdict:
        """Waits until the question is over. Whatever went wrong, the verdict is one that the engine can serve on."""
        concurrent.futures.wait([question.answer], max(0.0, question.deadline - time.monotonic()))
        try:
            if not question.answer.done():
                raise Unreachable(f"Ballast at {Client().url} did not answer within {question.seconds:g} s")
            answer = question.answer.result()
        except Exception as error:
            return self._without_ballast(question.cycle, error)
        if self._trouble is not None:
            self._log.info("Ballast answers for job %s again", self._job)
        self._trouble, self._shadow = None, answer.shadow
        self._log.info("Ballast's answer to cycle %d of job %s: %s", self._cycles, self._job, answer.summary)
        return answer.verdict

    def _without_ballast(self, cycle: Cycle, error: Exception) -> Verdict:
        verdict = OWN_BALANCER if cycle.must_move or self._shadow else KEEP
        status = error.status if isinstance(error, Refused) else None
        if status == 404:
            self._declared = False
        if status == 409:
            # Another process may have spoken under this name, and the old incarnation would be refused for good.
            self._incarnation = uuid.uuid4().hex
        self.report(error, verdict)
        return verdict

    def report(self, error: Exception, verdict: Verdict) -> None:
        """Logs each trouble once, however many cycles it lasts."""
        trouble = (type(error), getattr(error, "status", None), verdict.own_balancer)
        if trouble != self._trouble:
            instead = "uses its own balancer" if verdict.own_balancer else "keeps its placement"
            self._log.warning("No plan from Ballast for job %s, so the engine %s: %s", self._job, instead, error)
        self._trouble = trouble

    def _call(self, cycle: Cycle, incarnation: str, number: int, seconds: float) -> Answer:
        # Its retries end a little early, so that the log can have their cause.
        client = Client(patience=0.8 * seconds, timeout=seconds, quiet=True)
        if not self._declared:
            self._declare(client, cycle)
        path = job_path(self._job, "experts", "replicas", self._name, "cycles", number)
        # A plan that takes the server longer than this is kept for the next cycle.
        wait = min(seconds * 2 / 3, _LONGEST_SERVER_WAIT_SECONDS)
        try:
            reply = client.call("PUT", path, {"incarnation": incarnation, **cycle.request()}, wait=wait)
            if reply["shadow"] or self._settings.shadow:
                return Answer(OWN_BALANCER, True, "shadow mode, so the engine's own balancer runs")
            return Answer(cycle.checked(reply), False, str(reply["reason"]))
        except (KeyError, TypeError, ValueError) as error:
            raise WrongAnswer(f"the reply from {client.url} is not the answer to a cycle ({error!r})") from error

    def _declare(self, client: Client, cycle: Cycle) -> None:
        """Only a job that is not there: a declaration would replace what an operator has set."""
        path = job_path(self._job, "experts")
        try:
            self._compare(client.call("GET", path)["settings"], cycle)
        except Refused as refusal:
            if refusal.status != 404:
                raise
            client.call("PUT", path, {**cycle.declaration(), "shadow": self._settings.shadow})
        self._declared = True

    def _compare(self, declared: dict[str, Any], cycle: Cycle) -> None:
        if self._settings.shadow and not declared.get("shadow"):
            self._log.warning(
                "Job %s is not in shadow mode. As BALLAST_SHADOW is set, this replica ignores its plans", self._job
            )
        if declared.get("dispatch") != cycle.dispatch:
            self._log.warning(
                "Job %s plans for the dispatch %s, but this engine's is %s. Change the job's setting",
                self._job,
                declared.get("dispatch"),
                cycle.dispatch,
            )
