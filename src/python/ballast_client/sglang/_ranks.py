"""How SGLang's ranks reach each other, also once some have left."""

from typing import Any

import torch
from sglang.srt.distributed.utils import get_global_tcp_store
from sglang.srt.elastic_ep.elastic_ep import live_cohort_ranks
from sglang.srt.runtime_context import get_exec, get_parallel

from ballast_client._plugin.ranks import Ranks


def live_ranks() -> Ranks:
    return _ranks(live_cohort_ranks())


def announce() -> None:
    """Runs before SGLang knows which ranks are live."""
    ranks = _ranks([torch.distributed.get_rank()])
    if isinstance(ranks, _ElasticRanks):
        # It may hold what was sent to the process that had this rank before.
        ranks.store().delete_key(_inbox(ranks.rank))
    ranks.announce()


def _ranks(live: list[int]) -> Ranks:
    rank = torch.distributed.get_rank()
    if get_exec().moe.elastic_ep_backend is not None and get_global_tcp_store() is not None:
        return _ElasticRanks(None, rank, live)
    return Ranks(get_parallel().world_group.cpu_group, rank, live)


class _ElasticRanks(Ranks):
    """Talks through the store, as SGLang does here: a process group still counts the ranks that have left."""

    def store(self) -> Any:
        return get_global_tcp_store()

    def share(self, message: bytes) -> bytes:
        """A forward pass or SGLang's sum of the counts lies between two messages, so none overwrites an unread one."""
        store = self.store()
        if not self.leads:
            message = bytes(store.get(_inbox(self.rank)))
            store.delete_key(_inbox(self.rank))
            return message
        # Not `multi_set`: if it arrives in pieces, the store sets its first keys again, even after they were read.
        for rank in self.live[1:]:
            store.set(_inbox(rank), message)
        return message


def _inbox(rank: int) -> str:
    return f"ballast/inbox/{rank}"
