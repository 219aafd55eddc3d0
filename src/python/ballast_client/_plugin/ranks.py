"""The ranks of a replica: how they reach each other, which of them have the plug-in, and where they run."""

import itertools
import json
import logging
import socket
import time
from collections.abc import Sequence
from typing import Any

import torch

_ROLL_CALL_SECONDS = 10.0


class Ranks:
    """The live ranks of a process group on the CPU. The first of them leads."""

    def __init__(self, group: Any, rank: int, live: Sequence[int]) -> None:
        self.group = group
        self.rank = rank
        self.live = list(live)
        self.leads = rank == self.live[0]

    @classmethod
    def of(cls, group: Any) -> "Ranks":
        return cls(group, group.rank(), range(group.size()))

    def store(self) -> Any:
        return self.group.get_group_store()

    def announce(self) -> None:
        """Answers the roll call. Call it before the weights load, which takes some ranks minutes longer than others."""
        self.store().set(_host_key(self.rank), socket.gethostname())

    def share(self, message: bytes) -> bytes:
        """The leader's message, on every rank."""
        length = torch.tensor([len(message)], device="cpu")
        self.group.broadcast(length, self.live[0]).wait()
        if not length.item():
            return b""
        data = bytearray(message if self.leads else int(length))
        self.group.broadcast(torch.frombuffer(data, dtype=torch.uint8), self.live[0]).wait()
        return message if self.leads else bytes(data)


class RollCall:
    """Finds out whether all ranks have the plug-in on, as a rank without it would not join in what the others share."""

    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._called: Ranks | None = None
        self._complete = False
        self._hosts: dict[int, bytes] = {}

    def is_complete(self, ranks: Ranks) -> bool:
        if self._is_settled(ranks):
            return self._complete
        absent, self._hosts = self._absent(ranks), {}
        if absent:
            self._log.warning(
                "Ballast's plug-in is not on in ranks %s, so the engine balances by itself. "
                "Every rank needs the package and BALLAST_JOB",
                absent,
            )
        self._called, self._complete = ranks, not absent
        return self._complete

    def nodes(self, ranks: int) -> int:
        """The hosts of the first so many ranks, if each has an equal run of them, and otherwise 1."""
        if self._called is None or not self._complete:
            return 1
        for rank in set(self._called.live) - set(self._hosts):
            self._hosts[rank] = self._called.store().get(_host_key(rank))
        runs = [len(list(run)) for _, run in itertools.groupby(map(self._hosts.get, range(ranks)))]
        return len(runs) if len(set(runs)) == 1 else 1

    def _is_settled(self, ranks: Ranks) -> bool:
        if self._called is None or self._called.group is not ranks.group:
            return False
        return set(ranks.live) <= set(self._called.live) if self._complete else ranks.live == self._called.live

    def _absent(self, ranks: Ranks) -> list[int]:
        store, deadline = ranks.store(), time.monotonic() + _ROLL_CALL_SECONDS
        keys = {rank: _host_key(rank) for rank in ranks.live}
        ranks.announce()
        while not store.check(list(keys.values())) and time.monotonic() < deadline:
            time.sleep(0.01)
        absent = [rank for rank, key in keys.items() if not store.check([key])]
        # The first finding to be stored holds for all, even for a rank that comes too late.
        return list(json.loads(store.compare_set(f"ballast/absent/{ranks.live}", "", json.dumps(absent))))


def _host_key(rank: int) -> str:
    return f"ballast/host/{rank}"
