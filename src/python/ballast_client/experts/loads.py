"""Token counts on their way to Ballast, off the training thread."""

import itertools
import threading
from collections import deque
from typing import Any

from ballast_client._background import repeat
from ballast_client.client import BallastError, Client, Refused, job_path, log

Counts = Any
"""A matrix `[layer][expert]`: nested lists, a NumPy array, or a torch tensor on any device."""

_LONGEST_QUEUE = 256
_SUM_SECONDS = 0.1


class LoadReporter:
    """Sums a rank's counts in the background and sends them every `interval` seconds.

    While the server is away it holds one matrix that it keeps retrying and one that it keeps adding to, so nothing is
    lost or counted twice, and memory does not grow.
    """

    def __init__(self, client: Client, job: str, rank: int, incarnation: str, interval: float) -> None:
        self._client = client
        self._path = job_path(job, "experts", "loads")
        self._sender = {"rank": rank, "incarnation": incarnation}
        self._interval = interval
        self._sequences = itertools.count(1)
        self._shape: tuple[int, ...] | None = None
        self._queue: deque[Counts] = deque()
        self._sum: Counts | None = None
        self._unsent: dict[str, object] | None = None
        self._summing = threading.Lock()
        self._sending = threading.Lock()
        self._closed = threading.Event()
        repeat("Summing token counts", self._sum_again, self._closed, first_pause=_SUM_SECONDS)
        repeat("A load report", self._send_again, self._closed, first_pause=interval, retry_pause=interval)

    def report(self, counts: Counts) -> None:
        """Takes a copy, so the caller may reuse its buffer. It waits for neither the network nor the device."""
        copy, shape = _copy(counts)
        if len(shape) != 2 or shape != (self._shape or shape):
            raise ValueError(f"counts has shape {shape}; it must be {self._shape or '[layer][expert]'}")
        self._shape = shape
        # Only if the summing thread is starved: one addition here keeps the queue bounded.
        if len(self._queue) >= _LONGEST_QUEUE and (waiting := self._take()) is not None:
            copy = _add(waiting, copy)
        self._queue.append(copy)

    def flush(self, patience: float | None = None) -> None:
        """Sends all that was reported, and raises if the server cannot be reached or refuses."""
        with self._sending:
            self._send_unsent(patience)
            self._sum_queue()
            with self._summing:
                total, self._sum = self._sum, None
            if total is not None:
                self._unsent = {**self._sender, "sequence": next(self._sequences), "counts": _as_lists(total)}
                self._send_unsent(patience)

    def close(self) -> None:
        self._closed.set()
        try:
            self.flush(patience=5.0)
        except BallastError as error:
            log.warning("The last token counts were not delivered: %s", error)

    def _send_unsent(self, patience: float | None) -> None:
        if self._unsent is not None:
            try:
                self._client.call("POST", self._path, self._unsent, patience=patience, expect="counted")
            except Refused as refusal:
                if refusal.final:
                    self._unsent = None
                raise
            self._unsent = None

    def _sum_queue(self) -> None:
        with self._summing:
            for _ in range(len(self._queue)):
                if (counts := self._take()) is not None:
                    self._sum = counts if self._sum is None else _add(self._sum, counts)

    def _take(self) -> Counts | None:
        try:
            return self._queue.popleft()
        except IndexError:
            return None

    def _sum_again(self) -> float:
        self._sum_queue()
        return _SUM_SECONDS

    def _send_again(self) -> float:
        try:
            self.flush(patience=0)
        except Refused as refusal:
            if not refusal.final:
                raise
            log.error("Ballast refused a load report: %s", refusal)
        return self._interval


def _copy(counts: Counts) -> tuple[Counts, tuple[int, ...]]:
    """In 64 bits, so that a long sum of int32 or float32 counts stays exact."""
    if hasattr(counts, "detach"):
        return counts.detach().long().clone(), tuple(counts.shape)
    if hasattr(counts, "astype"):
        return counts.astype("int64"), tuple(counts.shape)
    try:
        rows = [list(row) for row in counts]
    except TypeError:
        raise ValueError("counts must be a matrix, [layer][expert]") from None
    return rows, (len(rows), *{len(row) for row in rows})


def _add(total: Counts, counts: Counts) -> Counts:
    alike = type(total) is type(counts) and getattr(total, "device", None) == getattr(counts, "device", None)
    if alike and not isinstance(total, list):
        return total + counts
    rows = zip(_as_lists(total), _as_lists(counts), strict=True)
    return [[int(a) + int(b) for a, b in zip(left, right, strict=True)] for left, right in rows]


def _as_lists(counts: Counts) -> list[list[int]]:
    return [[int(count) for count in row] for row in counts] if isinstance(counts, list) else list(counts.tolist())
