"""vLLM's policy interface against a real server."""

import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy
import pytest
import torch
from conftest import free_port

from ballast_client import Client, Refused, Unreachable
from ballast_client.vllm_policy import BallastEplbPolicy, rebalance_experts

LAYERS, EXPERTS, SLOTS, RANKS = 3, 32, 40, 8


def loads(seed=0):
    return torch.randint(1, 40, (LAYERS, EXPERTS), generator=torch.Generator().manual_seed(seed)).int() ** 2


def balance(weight, placement):
    shares = weight.gather(1, placement) / torch.stack([row.bincount()[row] for row in placement])
    by_rank = shares.view(LAYERS, RANKS, -1).sum(2)
    return (by_rank.mean(1).sum() / by_rank.amax(1).sum()).item()


def moves(old, new):
    pairs = zip(old.view(LAYERS * RANKS, -1).tolist(), new.view(LAYERS * RANKS, -1).tolist(), strict=True)
    return sum(len(set(after) - set(before)) for before, after in pairs)


def groups_on_nodes(row, nodes, groups):
    return sum(len(set((node * groups // EXPERTS).tolist())) for node in row.view(nodes, -1))


def test_the_result_is_what_vllm_expects(client):
    placement = rebalance_experts(loads(), SLOTS, 1, 1, RANKS, client=client)
    assert (placement.dtype, placement.device.type, placement.shape) == (torch.int64, "cpu", (LAYERS, SLOTS))
    assert all(set(row) == set(range(EXPERTS)) for row in placement.tolist())
    assert balance(loads(), placement) > 0.97


def test_lists_and_arrays_get_their_own_kind_back(client):
    expected = rebalance_experts(loads(), SLOTS, 1, 1, RANKS, client=client).tolist()
    assert rebalance_experts(loads().tolist(), SLOTS, 1, 1, RANKS, client=client) == expected
    array = rebalance_experts(loads().float().numpy(), SLOTS, 1, 1, RANKS, client=client)
    assert (array.dtype, array.tolist()) == (numpy.int64, expected)


def test_fractional_loads_are_not_rounded_away(client):
    assert balance(loads(), rebalance_experts(loads() / 1e4, SLOTS, 1, 1, RANKS, client=client)) > 0.97
    with pytest.raises(ValueError, match=r"weight\[0\]\[1\] is nan"):
        rebalance_experts([[1.0, float("nan")]], 2, 1, 1, 2, client=client)


def test_groups_are_tied_only_when_they_divide_among_the_nodes(client):
    tied = rebalance_experts(loads(), SLOTS, 4, 2, RANKS, client=client)
    assert [groups_on_nodes(row, 2, 4) for row in tied] == [4] * LAYERS
    free = rebalance_experts(loads(), SLOTS, 2, 4, RANKS, client=client)
    assert balance(loads(), free) > 0.97


def test_it_starts_from_the_old_map_and_keeps_slots(client):
    old = rebalance_experts(loads(), SLOTS, 1, 1, RANKS, client=client)
    new = rebalance_experts(loads(1), SLOTS, 1, 1, RANKS, old, max_moves=20, client=client)
    assert 0 < moves(old, new) == (old != new).sum() <= 20
    assert balance(loads(1), new) > balance(loads(1), old)


def test_the_profile_run_with_no_tokens_moves_nothing(client):
    old = (torch.arange(SLOTS) % EXPERTS).repeat(LAYERS, 1)
    assert rebalance_experts(torch.zeros(LAYERS, EXPERTS), SLOTS, 1, 1, RANKS, old, client=client).equal(old)


def test_elastic_scaling_up_and_down(client):
    old = rebalance_experts(loads(), SLOTS, 1, 1, RANKS, client=client)
    padded = torch.cat([old, torch.full((LAYERS, 10), -1)], dim=1)
    for slots, ranks, start in [(50, 10, padded), (35, 7, old)]:
        new = rebalance_experts(loads(), slots, 1, 1, ranks, start, client=client)
        assert new.shape == (LAYERS, slots)
        assert all(set(row) == set(range(EXPERTS)) for row in new.tolist())


def test_ranks_that_ask_at_once_agree(server):
    policy = pickle.loads(pickle.dumps(BallastEplbPolicy(server.url)))
    stats = SimpleNamespace(
        global_expert_load_window=loads(), num_replicas=SLOTS, num_groups=4, num_nodes=2, num_gpus=RANKS
    )
    old = (torch.arange(SLOTS) % EXPERTS).repeat(LAYERS, 1)
    with ThreadPoolExecutor(RANKS) as ranks:
        answers = ranks.map(lambda _: str(policy.rebalance_experts(stats, old).tolist()), range(RANKS))
    assert list(Counter(answers).values()) == [RANKS]


def test_it_raises_when_the_server_cannot_answer(client):
    with pytest.raises(Unreachable):
        rebalance_experts(loads(), SLOTS, 1, 1, RANKS, client=Client(f"127.0.0.1:{free_port()}", patience=0))
    with pytest.raises(Refused, match="do not divide among 7 ranks"):
        rebalance_experts(loads(), SLOTS, 1, 1, 7, client=client)


def test_groups_are_not_tied_where_a_rank_would_hold_an_expert_twice(client):
    placement = rebalance_experts(loads(), SLOTS, RANKS, RANKS, RANKS, client=client)
    assert balance(loads(), placement) > 0.97
