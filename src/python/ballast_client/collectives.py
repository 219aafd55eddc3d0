"""Barrier, all-gather and all-reduce through Ballast, for small control values."""

import os
from collections.abc import Iterable
from typing import Any, Literal

from ballast_client.client import BallastError, Client, Refused, job_path

Group = Literal["worker", "server", "all"]

_POLL_SECONDS = 30.0


class GenerationEnded(BallastError):
    """The generation ended before all ranks had come."""


class CollectiveTimeout(BallastError):
    """Not all ranks came in time. `missing` holds those that did not."""

    def __init__(self, message: str, missing: list[int]) -> None:
        super().__init__(message, missing)
        self.missing = missing

    def __str__(self) -> str:
        return str(self.args[0])


class Collectives:
    """The calls of one member in one generation.

    All ranks of the group make the same call under the same `name`, such as "epoch-3", and a name serves once.
    `timeout` is in seconds from the first rank's call.
    """

    def __init__(
        self, client: Client, job: str, member: str, generation: int, *, incarnation: str | None = None
    ) -> None:
        self._client, self._job, self._member = client, job, member
        self._generation, self._incarnation = generation, incarnation

    @classmethod
    def from_env(cls, client: Client | None = None) -> "Collectives":
        """For a program that was started with a member's environment, as ballast-run does."""
        try:
            job, member, generation = (os.environ[f"BALLAST_{name}"] for name in ("JOB", "MEMBER", "GENERATION"))
        except KeyError as missing:
            raise BallastError(f"{missing.args[0]} is not set; start this program with ballast-run --job") from None
        return cls(client or Client(), job, member, int(generation))

    def barrier(self, name: str, *, group: Group = "worker", timeout: float = 300.0) -> None:
        """Returns once all ranks have called."""
        self._run(name, group, timeout, {"operation": "BARRIER"})

    def all_gather(self, name: str, value: object, *, group: Group = "worker", timeout: float = 300.0) -> list[Any]:
        """Every rank's JSON value, in rank order."""
        return self._run(name, group, timeout, {"operation": "ALL_GATHER", "value": value})

    def all_reduce(
        self,
        name: str,
        values: Iterable[float],
        how: Literal["sum", "min", "max"] = "sum",
        *,
        group: Group = "worker",
        timeout: float = 300.0,
    ) -> list[float]:
        """The ranks' arrays, combined element by element. Whole numbers stay exact."""
        # The elements of NumPy arrays and tensors are no JSON.
        numbers = [value.item() if hasattr(value, "item") else value for value in values]
        return self._run(name, group, timeout, {"operation": "ALL_REDUCE", "reduce": how.upper(), "value": numbers})

    def _run(self, name: str, group: Group, timeout: float, call: dict[str, object]) -> list[Any]:
        path = job_path(self._job, "roster", "collectives", name)
        key = {"generation": self._generation, "group": group.upper()}
        body = {**key, **call, "timeout": f"{timeout:.3f}s", "incarnation": self._incarnation}
        try:
            view = self._client.call(
                "PUT", job_path(self._job, "roster", "collectives", name, "members", self._member), body
            )
        except Refused as refusal:
            if refusal.problem.get("fenced"):
                raise GenerationEnded(str(refusal)) from None
            raise
        while view["state"] == "WAITING":
            view = self._client.call("GET", path, query=key, wait=_POLL_SECONDS)
        if view["state"] == "TIMED_OUT":
            raise CollectiveTimeout(view["summary"], view["missing"])
        if view["state"] == "FENCED":
            raise GenerationEnded(view["summary"])
        return view["result"] or []
