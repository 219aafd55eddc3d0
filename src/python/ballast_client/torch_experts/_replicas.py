"""The ranks that hold the same slots in several expert-parallel groups. Ballast sees them as one rank."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

import torch.distributed as dist

from ballast_client.client import BallastError
from ballast_client.torch_experts._shards import Group

T = TypeVar("T")


def gather(value: T, group: Group | None) -> list[T]:
    """Each rank's value. With no group, only this one's."""
    if group is None or group.size() == 1:
        return [value]
    values: list[Any] = [None] * group.size()
    dist.all_gather_object(values, value, group=group)
    return values


def find_replicas(job: str, expert_group: Group, fingerprint: float) -> Group | None:
    """All ranks of the world call it. Those with the same job and the same place in their groups are replicas."""
    everyone = gather((job, expert_group.rank(), fingerprint), dist.group.WORLD)
    replicas, jobs = defaultdict(list), dict[tuple[int, float], str]()
    for rank, (its_job, place, its_fingerprint) in enumerate(everyone):
        replicas[its_job, place].append(rank)
        if its_fingerprint and (other := jobs.setdefault((place, its_fingerprint), its_job)) != its_job:
            raise BallastError(
                f"jobs {other} and {its_job} hold the same experts, and would move them apart; give all data-parallel "
                "ranks one job, or pass replica_group if these are separate models"
            )
    if len(replicas) == len(everyone):
        return None
    return dist.new_subgroups_by_enumeration(list(replicas.values()))[0]


class Replicas:
    """The first of them leads: it alone talks to Ballast, and tells the others what it hears."""

    def __init__(self, group: Group | None, expert_group: Group) -> None:
        self._group, self._expert_group = group, expert_group
        self.ranks: list[int] = [dist.get_rank()] if group is None else dist.get_process_group_ranks(group)
        self.leads = group is None or group.rank() == 0

    def broadcast(self, value: Any = None) -> Any:
        """Returns the leader's value."""
        box = [value]
        if len(self.ranks) > 1:
            dist.broadcast_object_list(box, src=self.ranks[0], group=self._group)
        return box[0]

    def collect(self, value: T) -> list[T]:
        """The leader gets each replica's value, and the others nothing."""
        values: list[Any] = [value] * len(self.ranks)
        if len(self.ranks) > 1:
            dist.gather_object(value, values if self.leads else None, dst=self.ranks[0], group=self._group)
        return values if self.leads else []

    def together(self, work: Callable[[], T]) -> T:
        """If `work` fails on any rank of the job, it raises on all, so that none is left waiting for another."""
        try:
            result = work()
        except BallastError as error:
            self._first_problem(str(error))
            raise
        if problem := self._first_problem(None):
            raise BallastError(problem)
        return result

    def _first_problem(self, problem: str | None) -> str | None:
        for group in (self._expert_group, self._group):
            problem = next(filter(None, gather(problem, group)), None)
        return problem
