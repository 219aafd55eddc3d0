"""How the ranks of a replica come to one verdict. Ranks that disagreed would wait for each other's weights for ever."""

import json
import logging
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ballast_client._plugin.cycle import OWN_BALANCER, Cycle, Verdict
from ballast_client._plugin.replica import Question, Replica

# Looking for the verdict makes the ranks wait for each other, so most steps do without.
_STEPS_BETWEEN_LOOKS = 4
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

    def share(self, message: bytes) -> bytes:
        """The leader's message, on every rank."""
        length = torch.tensor([len(message)], device="cpu")
        self.group.broadcast(length, self.live[0]).wait()
        if not length.item():
            return b""
        data = bytearray(message if self.leads else int(length))
        self.group.broadcast(torch.frombuffer(data, dtype=torch.uint8), self.live[0]).wait()
        return bytes(data)


class RollCall:
    """Finds out whether all ranks have the plug-in on, as a rank without it would not join in what the others share."""

    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._called: Ranks | None = None
        self._complete = False

    def is_complete(self, ranks: Ranks) -> bool:
        if self._is_settled(ranks):
            return self._complete
        absent = self._absent(ranks)
        if absent:
            self._log.warning(
                "Ballast's plug-in is not on in ranks %s, so the engine balances by itself. "
                "Every rank needs the package and BALLAST_JOB",
                absent,
            )
        self._called, self._complete = ranks, not absent
        return self._complete

    def _is_settled(self, ranks: Ranks) -> bool:
        if self._called is None or self._called.group is not ranks.group:
            return False
        return set(ranks.live) <= set(self._called.live) if self._complete else ranks.live == self._called.live

    def _absent(self, ranks: Ranks) -> list[int]:
        store, deadline = ranks.store(), time.monotonic() + _ROLL_CALL_SECONDS
        keys = {rank: f"ballast/present/{rank}" for rank in ranks.live}
        store.set(keys[ranks.rank], "yes")
        while not store.check(list(keys.values())) and time.monotonic() < deadline:
            time.sleep(0.01)
        absent = [rank for rank, key in keys.items() if not store.check([key])]
        # The first finding to be stored holds for all, even for a rank that comes too late.
        return list(json.loads(store.compare_set(f"ballast/absent/{ranks.live}", "", json.dumps(absent))))


class Round:
    """One cycle of each of an engine's models, from the question to the verdicts. All ranks make the same calls."""

    def __init__(self, ranks: Ranks, replicas: Sequence[Replica], describe: Callable[[], list[Cycle]]) -> None:
        """Only the leader calls `describe`."""
        self._ranks = ranks
        self._replicas = replicas
        self._steps = 0
        self._questions: list[Question] = []
        if ranks.leads:
            try:
                self._questions = [replica.ask(cycle) for replica, cycle in zip(replicas, describe(), strict=True)]
            except Exception as error:
                replicas[0].report(error, OWN_BALANCER)

    def poll(self) -> list[Verdict] | None:
        """Call it once a step until it has the verdicts. It never waits for Ballast."""
        self._steps += 1
        if self._steps % _STEPS_BETWEEN_LOOKS:
            return None
        message = self._share(all(question.is_over() for question in self._questions))
        return _decode(message) if message else None

    def wait(self) -> list[Verdict]:
        return _decode(self._share(True))

    def _share(self, over: bool) -> bytes:
        if not (self._ranks.leads and over):
            return self._ranks.share(b"")
        verdicts = [OWN_BALANCER] * len(self._replicas)
        for model, question in enumerate(self._questions):
            verdicts[model] = self._replicas[model].verdict(question)
        return self._ranks.share(json.dumps([vars(verdict) for verdict in verdicts]).encode())


def _decode(message: bytes) -> list[Verdict]:
    return [Verdict(**fields) for fields in json.loads(message)]
