"""One rank's side of expert balancing, for any engine or trainer."""

import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ballast_client.client import BallastError, Client, Refused, Unreachable, job_path, log
from ballast_client.experts.loads import Counts, LoadReporter

_POLL_SECONDS = 20.0
_REMINDER_SECONDS = 30.0


@dataclass(frozen=True)
class Fetch:
    """An expert to copy into one of this rank's slots. Without a source, no other rank holds it: load it from disk."""

    slot: int
    expert: int
    source_rank: int | None
    source_slot: int | None


@dataclass(frozen=True)
class Send:
    """An expert that another rank fetches from one of this rank's live slots."""

    slot: int
    expert: int
    target_rank: int
    target_slot: int


@dataclass(frozen=True)
class Layer:
    """This rank's part of one layer. `expert_slots` lists each expert's slots on all ranks: the map to route by."""

    index: int
    slots: list[int]
    fetch: list[Fetch]
    expert_slots: list[list[int]]
    send: list[Send] = field(default_factory=list)


@dataclass(frozen=True)
class Assignment:
    """The layers that a rearrangement changes or from which this rank sends. At start-up, all of them."""

    rearrangement: int | None
    version: int
    layers: list[Layer]
    attempt: int | None = None
    """Rises when a rank restarts during a rearrangement, and all must stage again."""

    @staticmethod
    def parse(instruction: dict[str, Any]) -> "Assignment":
        layers = [
            Layer(
                part["layer"],
                part["slots"],
                [Fetch(each["slot"], each["expert"], each["sourceRank"], each["sourceSlot"]) for each in part["fetch"]],
                part["expertSlots"],
                [
                    Send(each["slot"], each["expert"], each["targetRank"], each["targetSlot"])
                    for each in part.get("send", ())
                ],
            )
            for part in instruction["layers"]
        ]
        return Assignment(
            instruction["rearrangement"], instruction["placementVersion"], layers, instruction.get("attempt")
        )


@dataclass
class _Staged:
    assignment: Assignment
    step: int
    """The step that this rank offered; once `agreed`, the one at which all switch."""
    agreed: bool = False
    deadline: float | None = None
    """How many seconds Ballast waits for a switch without a word from the ranks."""


class ExpertRank:
    """Reports a rank's token counts, and takes it through rearrangements in step with the other ranks.

    Call `start` once, `step` before every forward pass and `report` after it. The callbacks are:

    - `stage`, on a background thread: prepare the new weights beside the live ones. If it raises, all ranks abort.
    - `switch`, inside `step`, at the same step on every rank: make them live.
    - `abort`, on the background thread: drop them.

    A rank that has staged offers the step `lead_steps` ahead, and `step` waits there if the verdict has not come.
    """

    def __init__(
        self,
        client: Client,
        job: str,
        rank: int,
        *,
        stage: Callable[[Assignment], None],
        switch: Callable[[Assignment], None],
        abort: Callable[[Assignment], None],
        lead_steps: int = 100,
        report_interval: float = 5.0,
    ) -> None:
        if lead_steps < 1:
            raise ValueError(f"lead_steps is {lead_steps}; it must be 1 or more")
        self._client, self._job, self._rank = client, job, rank
        self._stage, self._switch, self._abort = stage, switch, abort
        self._lead_steps = lead_steps
        self._incarnation = uuid.uuid4().hex
        self._reporter = LoadReporter(client, job, rank, self._incarnation, report_interval)
        self._changed = threading.Condition()
        self._version = 0
        self._step: int | None = None
        self._stepped_at, self._longest_step = time.monotonic(), 0.0
        self._staged: _Staged | None = None
        self._failure: BaseException | None = None
        self._last_answer = time.monotonic()
        self._closed = False

    def start(self) -> Assignment:
        """Announces this process, and returns the live placement that it must load before its first step."""
        live = Assignment.parse(
            self._client.call("PUT", self._path("ranks", self._rank), {"incarnation": self._incarnation})
        )
        self._version = live.version
        threading.Thread(target=self._follow_instructions, name="ballast-rank", daemon=True).start()
        return live

    def report(self, counts: Counts) -> None:
        """Adds `[layer][expert]` token counts: lists, NumPy or torch. It never blocks."""
        self._reporter.report(counts)

    def flush(self) -> None:
        """Sends the counts now, and waits until they are committed."""
        self._reporter.flush()

    def step(self, step: int) -> bool:
        """Call it with the number of the step about to run. True when it has switched to a new placement."""
        with self._changed:
            if self._step is None:
                threading.Thread(target=self._confirm_loaded, args=(self._version,), daemon=True).start()
            else:
                self._longest_step = max(self._longest_step, time.monotonic() - self._stepped_at)
            self._step, self._stepped_at = step, time.monotonic()
            self._changed.notify_all()
            self._await_verdict(step)
            staged = self._staged
            if staged is None or step < staged.step:
                return False
        try:
            self._switch(staged.assignment)
        except Exception as error:
            self._acknowledge(staged.assignment.rearrangement, "FAILED", reason=repr(error)[:2000])
            raise
        with self._changed:
            self._version, self._staged = staged.assignment.version, None
            self._changed.notify_all()
        return True

    def close(self) -> None:
        """Sends the last counts and stops following instructions."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._reporter.close()

    def __enter__(self) -> "ExpertRank":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _confirm_loaded(self, version: int) -> None:
        """Lets other ranks copy from this one. If the call fails, its first load report does the same."""
        body = {"incarnation": self._incarnation, "placementVersion": version}
        try:
            self._client.call("PUT", self._path("ranks", self._rank), body)
        except BallastError as error:
            log.warning("Rank %d could not confirm its placement: %s", self._rank, error)

    def _await_verdict(self, step: int) -> None:
        began = reminded = time.monotonic()
        while True:
            if self._failure is not None:
                raise BallastError(
                    f"rank {self._rank} can no longer follow Ballast: {self._failure}"
                ) from self._failure
            staged = self._staged
            if staged is None or staged.agreed or step < staged.step:
                return
            now, change = time.monotonic(), staged.assignment.rearrangement
            # Running on could leave this rank on another placement than the rest.
            if now - max(began, self._last_answer + _POLL_SECONDS) > self._client.patience:
                raise Unreachable(
                    f"rank {self._rank} cannot pass step {step}: Ballast gives no verdict on rearrangement {change}"
                )
            if now - reminded > _REMINDER_SECONDS:
                reminded = now
                log.warning(
                    "Waiting at step %d for rearrangement %s; %s names the missing ranks",
                    step,
                    change,
                    self._client.url + "/api/v1" + self._path("rearrangements", change),
                )
            self._changed.wait(1.0)

    def _follow_instructions(self) -> None:
        try:
            while not self._closed:
                try:
                    path = self._path("ranks", self._rank, "instruction")
                    self._obey(self._client.call("GET", path, wait=_POLL_SECONDS, expect="action"))
                except (Unreachable, Refused) as error:
                    if isinstance(error, Refused) and error.final:
                        raise
                    log.warning("Rank %d goes on with its placement: %s", self._rank, error)
                    time.sleep(1.0)
        except BaseException as error:  # Raised again by step(), where the caller sees it.
            with self._changed:
                self._failure = error
                self._changed.notify_all()

    def _obey(self, instruction: dict[str, Any]) -> None:
        self._last_answer = time.monotonic()
        change, action = instruction["rearrangement"], instruction["action"]
        if self._closed:
            return
        if self._staged is not None:
            held = self._staged.assignment
            again = action == "STAGE" and instruction["attempt"] != held.attempt
            if again or action == "ABORT" or change != held.rearrangement:
                self._drop_staged(self._staged)
        if action == "STAGE":
            self._prepare(Assignment.parse(instruction))
        elif action == "SWITCH":
            self._await_switch(change, instruction["atStep"], instruction["placementVersion"])
        elif action == "ABORT":
            self._acknowledge(change, "ABORTED")
        elif instruction["placementVersion"] != self._version:
            raise BallastError(f"placement version {instruction['placementVersion']} went live without it; restart it")

    def _drop_staged(self, staged: _Staged) -> None:
        self._abort(staged.assignment)
        with self._changed:
            self._staged = None
            self._changed.notify_all()

    def _prepare(self, assignment: Assignment) -> None:
        # It is staged already when the last acknowledgement did not get through.
        staged = self._staged
        if staged is None:
            try:
                self._stage(assignment)
            except Exception as error:
                log.exception("Rank %d could not stage rearrangement %s", self._rank, assignment.rearrangement)
                self._abort(assignment)
                reason = repr(error)[:2000]
                self._acknowledge(assignment.rearrangement, "FAILED", reason=reason, attempt=assignment.attempt)
                return
            with self._changed:
                # A job that resumes from a checkpoint does not start at step 0.
                self._changed.wait_for(lambda: self._step is not None or self._closed)
                if self._closed:
                    return
                staged = self._staged = _Staged(assignment, (self._step or 0) + self._lead_steps)
        receipt = self._acknowledge(assignment.rearrangement, "STAGED", step=staged.step, attempt=assignment.attempt)
        staged.deadline = receipt.get("switchDeadlineSeconds")

    def _await_switch(self, change: int, at_step: int, version: int) -> None:
        with self._changed:
            if (staged := self._staged) is not None:
                staged.step, staged.agreed = at_step, True
                self._changed.notify_all()
        pause = staged.deadline / 4 if staged and staged.deadline else None
        while not self._has_switched_within(pause):
            # A rank that has stopped stepping keeps silent, so that the deadline names it.
            if time.monotonic() - self._stepped_at < max(pause or 0, 2 * self._longest_step):
                self._acknowledge(change, "STEPPING")
        if self._version == version:
            self._acknowledge(change, "SWITCHED")
        elif not self._closed:
            raise BallastError(f"it is told to switch to rearrangement {change}, which another process staged")

    def _has_switched_within(self, seconds: float | None) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: self._staged is None or self._closed, seconds)

    def _acknowledge(self, change: int | None, phase: str, **fields: object) -> dict[str, Any]:
        body = {"rank": self._rank, "phase": phase, "incarnation": self._incarnation, **fields}
        try:
            return dict(self._client.call("POST", self._path("rearrangements", change, "acks"), body))
        except Refused as refusal:
            # An ended rearrangement may have left the history; the next instruction says what holds now.
            if refusal.status != 404:
                raise
            return {}

    def _path(self, *parts: object) -> str:
        return job_path(self._job, "experts", *parts)
