"""`ballast-mindie` between a real server and MindIE-SD's own worker code."""

import collections
import contextlib
import json
import pickle
import subprocess
import sys
from multiprocessing import AuthenticationError

import numpy as np
import pytest
import urllib3
from mindie_rig import KEY, Scheduler, Workers, mindiesd, until

from ballast_client.mindie import layouts, pickles, reports
from ballast_client.mindie.command import parse

SKEWED = [900, 700, 100, 50, 40, 30, 20, 10]
SMALL = {"world_size": 2, "expert_num": 8, "block_num": 2}


@pytest.fixture(scope="module")
def eplb():
    with mindiesd() as package:
        yield package


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def scheduler(server, job, tmp_path_factory, cleanup):
    def start(**flags):
        started = Scheduler(server.url, flags.pop("job", job), tmp_path_factory.mktemp("mindie") / "log", **flags)
        cleanup.callback(started.process.wait)
        cleanup.callback(started.process.terminate)
        return started

    return start


@pytest.fixture
def deployment(eplb, scheduler, cleanup):
    def start(**flags):
        relay = scheduler(**flags)
        relay.said("is declared")
        workers = Workers(eplb, relay, flags["world_size"], flags["block_num"], flags["expert_num"])
        cleanup.callback(workers.stop)
        return relay, workers

    return start


def message(layer, counts, held):
    return {"moe_layer_idx": layer, "load": np.cumsum(counts), "local_expert_list": held}


def live(client, relay, layer, ranks):
    row = client.call("GET", f"{relay.path}/placement")["placement"][layer]
    return [[expert for expert in slots if expert >= 0] for slots in np.reshape(row, (ranks, -1)).tolist()]


def states(client, relay):
    return [change["state"] for change in client.call("GET", f"{relay.path}/rearrangements")["items"]]


def test_an_exchange_has_the_four_fields_that_the_scheduler_gives(eplb, scheduler):
    relay, held = scheduler(mode="EX", **SMALL), [[0, 1, 2, 3], [4, 5, 6, 7]]
    queues = [relay.queues(eplb, rank) for rank in range(2)]
    for rank, (_, uploads) in enumerate(queues):
        uploads.put(message(1, SKEWED, held[rank]))

    _, routes, slots, lists, transform = greedy(eplb, "EX", [SKEWED] * 2, held, 0, 5)
    for rank, (instructions, _) in enumerate(queues):
        task = instructions.get(timeout=60)
        assert isinstance(task, eplb.task_payload.TaskPayload)
        assert (task.task_type.name, task.worker_rank, task.moe_layer_idx) == ("UPDATE_LAYOUT", rank, 1)
        assert task.data.pop("expert_trans_tensor").equal(transform)
        assert task.data == {
            "device_indices": routes[rank],
            "local_expert_indices": slots[rank],
            "local_expert_list": lists[rank],
        }


@pytest.mark.parametrize("mode", ["A2A", "AG", "EX"])
def test_workers_switch_and_every_token_still_meets_its_expert(deployment, client, mode):
    relay, workers = deployment(mode=mode, world_size=4, expert_num=8, block_num=2, redundant=1)
    for counts in (SKEWED, SKEWED[::-1]):
        before = workers.lists(1)
        workers.forward(1, counts)
        until(lambda: all(workers.staged(1)))
        workers.forward(1, [0] * 8)

        until(lambda: live(client, relay, 1, 4) == workers.lists(1))
        assert workers.lists(1) != before
        assert workers.reached(1) == [list(range(8))] * 4
    assert states(client, relay) == ["DONE", "DONE"]


def test_a_dropped_instruction_is_sent_again(deployment, client):
    relay, workers = deployment(mode="EX", **SMALL)
    # The worker drops what arrives while this says that something is staged.
    busy = workers.blocks(0)[1].dispatcher.update_valid_tensor.fill_(1)
    workers.forward(0, SKEWED)
    until(lambda: workers.staged(0)[0])
    workers.forward(1, SKEWED)
    until(lambda: all(workers.staged(1)))
    busy.fill_(0)
    assert live(client, relay, 0, 2) == [[0, 1, 2, 3], [4, 5, 6, 7]]

    def settled():
        workers.forward(0, SKEWED)
        return live(client, relay, 0, 2) == [[4, 1, 2, 3], [0, 5, 6, 7]]

    until(settled)
    assert workers.reached(0) == [list(range(8))] * 2


def test_malformed_reports_and_a_silent_rank_stop_no_other_layer(eplb, deployment, client):
    relay, workers = deployment(mode="AG", **SMALL)
    _, uploads = relay.queues(eplb, 1)
    for bad in (message(0, SKEWED[:5], [4]), None, {"load": collections.deque([1])}, message(9, SKEWED, [4])):
        uploads.put(bad)
    workers.forward(0, SKEWED, ranks=[0])
    workers.forward(1, SKEWED)

    until(lambda: all(workers.staged(1)))
    assert not any(workers.staged(0))
    assert client.call("GET", f"{relay.path}/layers")[0]["missingRanks"] == [1]
    assert relay.said("dropped a report from rank 1: load has 5 values, but --expert_num is 8")


def test_workers_go_on_while_ballast_is_away_and_no_token_is_lost(deployment, server, client):
    relay, workers = deployment(mode="EX", **SMALL)
    workers.forward(0, SKEWED)
    until(lambda: all(workers.staged(0)))
    server.kill()
    try:
        for _ in range(20):
            workers.forward(0, SKEWED)
    finally:
        server.start()

    until(lambda: client.call("GET", f"{relay.path}/loads")["counts"][0] == [2 * 21 * count for count in SKEWED])
    assert states(client, relay) == ["DONE"]
    assert live(client, relay, 0, 2) == workers.lists(0)


def test_a_worker_that_died_waiting_takes_no_instruction_with_it(eplb, scheduler):
    relay = scheduler(mode="EX", **SMALL)
    waiter = f"""
import os, threading
from multiprocessing.managers import BaseManager
BaseManager.register("get_instruction_queues")
manager = BaseManager(("127.0.0.1", {relay.port}), {KEY.encode()!r})
manager.connect()
instructions = manager.get_instruction_queues(rank=0)
instructions.empty()
threading.Timer(0.3, os._exit, [0]).start()
instructions.get()
"""
    subprocess.run([sys.executable, "-c", waiter], check=True)
    queues = [relay.queues(eplb, rank) for rank in range(2)]
    for rank, (_, uploads) in enumerate(queues):
        uploads.put(message(0, SKEWED, list(range(4 * rank, 4 * rank + 4))))

    assert [instructions.get(timeout=60).worker_rank for instructions, _ in reversed(queues)] == [1, 0]


def test_a_wrong_key_a_taken_port_and_another_shape_are_turned_down(eplb, scheduler):
    relay = scheduler(**SMALL)
    relay.said("is declared")
    with pytest.raises(AuthenticationError):
        eplb.eplb_scheduler.get_manager_client(("127.0.0.1", relay.port), "secret_key").connect()

    same_port, reshaped = scheduler(port=relay.port, **SMALL), scheduler(redundant=1, **SMALL)
    assert (same_port.process.wait(60), reshaped.process.wait(60)) == (1, 2)
    assert same_port.said("choose another --host or --port")
    assert reshaped.said("name another job with --job")
    relay.process.terminate()
    assert relay.process.wait(60) == 0


def test_the_flags_and_defaults_are_the_schedulers(eplb, monkeypatch):
    monkeypatch.setenv("EPLB_AUTH_KEY", "from the environment")
    monkeypatch.setattr(sys, "argv", ["scheduler"])
    assert vars(eplb.eplb_scheduler.get_args()).items() <= vars(parse([])).items()


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--host", "0.0.0.0"], "is not loopback"),
        (["--host", ""], "is not loopback"),
        (["--host", "localhost.example", "--auth_key", "secret_key"], "is not loopback"),
        (["--host", "0.0.0.0", "--auth_key", ""], "is not loopback"),
        (["--world_size", "0"], "--world_size is 0"),
        (["--world_size", "3"], "add --redundant 1"),
        (["--mode", "ex"], "invalid choice"),
    ],
)
def test_bad_flags_are_refused_before_any_port_opens(flags, complaint, monkeypatch, capsys):
    monkeypatch.delenv("EPLB_AUTH_KEY", raising=False)
    with pytest.raises(SystemExit, match="2"):
        parse(flags)
    assert complaint in capsys.readouterr().err


def test_loopback_takes_the_default_key_and_another_address_a_secret(monkeypatch):
    monkeypatch.delenv("EPLB_AUTH_KEY", raising=False)
    assert parse(["--host", "127.0.0.1"]).auth_key == "secret_key"
    monkeypatch.setenv("EPLB_AUTH_KEY", "ours")
    assert parse(["--host", "0.0.0.0"]).auth_key == "ours"


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"moe_layer_idx": 2}, "--block_num is 2"),
        ({"moe_layer_idx": "0"}, "moe_layer_idx is '0'"),
        ({"moe_layer_idx": np.array([0, 1])}, "moe_layer_idx is array"),
        ({"load": np.array(SKEWED)}, "not a prefix sum"),
        ({"load": np.full(8, np.nan)}, "not a list of whole numbers"),
        ({"load": np.ones((8, 2), dtype=int)}, "not a list of whole numbers"),
        ({"load": "12345678"}, "not a list of whole numbers"),
        ({"load": [2**70] * 8}, "the limit is"),
        ({"load": collections.deque(range(8))}, "unknown class"),
        ({"local_expert_list": [0, 0]}, "not distinct experts"),
        ({"local_expert_list": [8]}, "not distinct experts"),
        ({"local_expert_list": [0, 1, 2, 3, 4]}, "a rank has 4 slots"),
    ],
)
def test_a_malformed_report_names_its_fault(change, complaint):
    received = pickles.loads(pickle.dumps({**message(0, SKEWED, [0, 1]), **change}))
    with pytest.raises(ValueError, match=complaint):
        reports.read(received, 0, reports.Model(layers=2, experts=8, ranks=2, slots_per_rank=4))


def test_the_transform_stays_a_permutation_when_spare_slots_fill():
    assert layouts.slot_sources([[0, 1], [2, 3]], [[0, 3, 2], [2, 1, 0]]) == [0, 4, 2, 3, 1, 5]


def greedy(eplb, mode, traffic, held, redundant, max_move):
    return eplb.greedy_algorithm.eplb_greedy(
        response=dict(enumerate(np.cumsum(traffic, axis=1))),
        algorithm_type=mode,
        device_to_expert={rank: list(experts) for rank, experts in enumerate(held)},
        world_size=len(held),
        expert_num=len(traffic[0]),
        max_move=max_move,
        redundant=redundant,
    )


def measures(traffic, lists):
    """Local tokens, the peak load, the gap between the busiest and the idlest rank, and the mean load."""
    share = traffic.sum(axis=0) / np.bincount(np.concatenate(lists))
    loads = [share[experts].sum() for experts in lists]
    local = sum(traffic[rank, experts].sum() for rank, experts in enumerate(lists))
    return np.array([local, max(loads), max(loads) - min(loads), np.mean(loads)])


def best_peak_within(swaps, traffic, held):
    """A floor: each swap trades the busiest rank's hottest expert for the layer's coldest, and loads no other rank."""
    demand = traffic.sum(axis=0)
    ranks = [sorted(demand[experts]) for experts in held]
    for _ in range(swaps):
        busiest = max(ranks, key=sum)
        busiest[:] = [demand.min(), *busiest[:-1]]
    return max(*map(sum, ranks), demand.max(), demand.sum() / len(held))


@pytest.mark.parametrize(
    ("mode", "redundant", "max_move"),
    [("A2A", 2, 0), ("AG", 1, 0), ("EX", 0, 1), ("EX", 0, 5), ("EX", 0, 10), ("EX", 1, 5)],
)
@pytest.mark.parametrize(("trace", "ranks"), [("deepseek-v3", 8), ("deepseek-v2-lite", 8), ("mixtral-8x7b", 4)])
def test_recorded_loads_are_placed_no_worse_than_by_eplb_greedy(
    eplb, scheduler, client, job, recorded_data, trace, ranks, mode, redundant, max_move
):
    """With -s it prints the figures. The recordings have no ranks, so in A2A the ranks route different workloads."""
    recording = json.loads((recorded_data / f"expert-loads/{trace}.json").read_text())
    steps = np.array([step["load"] for step in recording["steps"]], dtype=np.int64)[:, :: 1 + recording["layers"] // 9]
    _, layers, experts = steps.shape
    workloads = np.arange(ranks) if mode == "A2A" else np.zeros(ranks, dtype=int)
    by_layer = [steps[(workloads + layer) % len(steps), layer] for layer in range(layers)]
    held = np.arange(experts).reshape(ranks, -1).tolist()
    relay = scheduler(
        mode=mode, world_size=ranks, expert_num=experts, block_num=layers, redundant=redundant, max_move=max_move
    )
    for rank in range(ranks):
        _, uploads = relay.queues(eplb, rank)
        for layer, traffic in enumerate(by_layer):
            uploads.put(message(layer, traffic[rank], held[rank]))
    relay.said("is declared")
    all_planned = f'ballast_experts_layer_plans_total{{ballast_job="{job}"}} {layers}.0'
    until(lambda: all_planned in urllib3.request("GET", f"{client.url}/actuator/prometheus", timeout=60).data.decode())
    planned = {offer["layer"]: offer["experts"] for offer in client.call("GET", f"{relay.path}/offers")["offers"]}

    ours = np.array([measures(traffic, planned.get(layer, held)) for layer, traffic in enumerate(by_layer)])
    # In EX the scheduler first fills the spare slots at random.
    dice, fills = np.random.default_rng(0), redundant if mode == "EX" else 0
    starts = [[[*own, *dice.choice(np.setdiff1d(held, own), fills, replace=False)] for own in held] for _ in by_layer]
    results = [greedy(eplb, mode, t, start, redundant, max_move)[3] for t, start in zip(by_layer, starts, strict=True)]
    theirs = np.array(list(map(measures, by_layer, results)))
    (local, peak, gap, mean), (their_local, their_peak, their_gap, _) = ours.sum(axis=0), theirs.sum(axis=0)
    print(
        f"\n{trace}, {layers} layers, {mode}, redundant {redundant}, max_move {max_move}; eplb_greedy -> Ballast:"
        f" balance {mean / their_peak:.4f} -> {mean / peak:.4f}, gap {their_gap / mean:.4f} -> {gap / mean:.4f},"
        f" local {their_local / mean / ranks:.4f} -> {local / mean / ranks:.4f}"
    )
    if fills:
        # Its dice may be lucky in one layer.
        assert peak < their_peak
        return
    assert (ours[:, 1] <= theirs[:, 1] * (1 + 1e-9)).all()
    if mode == "A2A":
        assert (ours[:, 0] >= theirs[:, 0]).all()
    if mode == "EX":
        print(f"no plan passes {mean / sum(best_peak_within(max_move, t, held) for t in by_layer):.4f}")
        assert all(np.not_equal(lists, held).sum() <= 2 * max_move for lists in planned.values())
        assert (ours[:, 2] <= theirs[:, 2]).all()
        # The greedy rule's first swap is as a rule the best single one.
        assert peak < their_peak or max_move == 1
