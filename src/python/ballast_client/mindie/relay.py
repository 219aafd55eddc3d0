"""Carries reports to Ballast and changes to the workers. A worker never waits for Ballast."""

import functools
import itertools
import logging
import threading
import time
import uuid
from typing import Any, NoReturn

from ballast_client._background import repeat
from ballast_client.client import Client, Refused, Unreachable, job_path
from ballast_client.mindie import layouts, reports
from ballast_client.mindie.queues import InstructionQueue, UploadQueue
from ballast_client.mindie.reports import Model, Outbox

# A busy job costs Ballast ten commits a second, however many ranks and layers it has.
_SEND_EVERY = 0.1
_MOST_REPORTS = 4096
_MOST_COUNTS = 500_000
_POLL_WAIT = 25.0
_RETRY_PAUSE = 1.0
_REPEAT_WARNINGS_AFTER = 60.0

log = logging.getLogger("ballast_client")


class Relay:
    def __init__(self, client: Client, job: str, model: Model, declaration: dict[str, Any]) -> None:
        self._client = client
        self._job = job
        self._path = job_path(job, "experts")
        self._model = model
        self._declaration = declaration
        self._outbox = Outbox()
        self._cursor = 0
        self._held: dict[tuple[int, int], list[int]] = {}
        self._warned_at: dict[str, float] = {}
        self.uploads = [UploadQueue(functools.partial(self._take, rank)) for rank in range(model.ranks)]
        self.instructions = [InstructionQueue() for _ in range(model.ranks)]

    def run(self) -> NoReturn:
        """Raises only if Ballast will not have the job, or another relay has taken it over."""
        self._declare()
        repeat("Asking Ballast for changes", self._fetch_offers, threading.Event(), retry_pause=_RETRY_PAUSE)
        incarnation, sequences = uuid.uuid4().hex, itertools.count()
        most = max(1, min(_MOST_REPORTS, _MOST_COUNTS // self._model.experts))
        while True:
            batch, sequence = self._outbox.take(most), next(sequences)
            origin = {"incarnation": incarnation, "sequence": sequence}
            self._send(
                [{"rank": r.rank, "layer": r.layer, "counts": [r.counts], "held": [r.held], **origin} for r in batch]
            )
            if len(batch) < most:
                time.sleep(_SEND_EVERY)

    def _take(self, rank: int, message: object) -> None:
        try:
            report = reports.read(message, rank, self._model)
        except ValueError as fault:
            self._warn(f"report {rank}", f"dropped a report from rank {rank}: {fault}")
            return
        self._held[report.layer, rank] = report.held
        self._outbox.add(report)

    def _declare(self) -> None:
        self._insist("PUT", self._path, self._declaration, "settings")
        log.info("job '%s' is declared at %s", self._job, self._client.url)

    def _send(self, batch: list[dict[str, Any]]) -> None:
        try:
            receipt = self._insist("POST", f"{self._path}/loads/batch", {"reports": batch}, "refused")
        except Refused as refusal:
            if refusal.status == 404:
                self._declare()
            self._warn("batch", f"Ballast refused {len(batch)} reports: {refusal}")
            return
        for refused in receipt["refused"]:
            if refused["status"] == 409:
                raise Refused(409, refused)
            rank = batch[refused["index"]]["rank"]
            self._warn(f"refusal {rank}", f"Ballast refused a report from rank {rank}: {refused['detail']}")

    def _fetch_offers(self) -> float:
        query = {"after": self._cursor}
        news = self._client.call("GET", f"{self._path}/offers", query=query, wait=_POLL_WAIT, expect="offers")
        self._cursor = news["cursor"]
        for offer in news["offers"]:
            self._pass_on(offer)
        return 0.0

    def _pass_on(self, offer: dict[str, Any]) -> None:
        keys = [(offer["layer"], rank) for rank in range(self._model.ranks)]
        if not all(key in self._held for key in keys):
            # It is from before this relay started, and comes again once the workers have said what they hold.
            return
        held = [self._held[key] for key in keys]
        if offer["attempt"] > 1 and held == offer["experts"]:
            # They switched just now. A second copy would stay staged, and make them drop the next change.
            return
        for queue, task in zip(
            self.instructions, layouts.tasks(offer, held, self._declaration["mindie"]["mode"] == "EX"), strict=True
        ):
            queue.put(task)

    def _insist(self, method: str, path: str, body: object, expect: str) -> Any:
        while True:
            try:
                return self._client.call(method, path, body, expect=expect)
            except (Unreachable, Refused) as error:
                if isinstance(error, Refused) and error.final:
                    raise
                self._warn("away", f"the workers keep their layout meanwhile: {error}")
                time.sleep(_RETRY_PAUSE)

    def _warn(self, subject: str, message: str) -> None:
        """A fault tends to recur at every forward pass."""
        now = time.monotonic()
        if now - self._warned_at.get(subject, -_REPEAT_WARNINGS_AFTER) >= _REPEAT_WARNINGS_AFTER:
            self._warned_at[subject] = now
            log.warning("%s", message)
