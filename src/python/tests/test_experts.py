import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from conftest import PACKAGE, free_port
from processes import until

from ballast_client import BallastError, Client
from ballast_client.client import job_path
from ballast_client.experts import ExpertRank
from ballast_client.experts.loads import LoadReporter

SKEWED = [[900, 700, 10, 5]]


@pytest.fixture
def path(client, job):
    client.call(
        "PUT", job_path(job, "experts"), {"layers": 1, "experts": 4, "ranks": 2, "slots": 4, "trigger": "MANUAL"}
    )
    return job_path(job, "experts")


def rank_of(client, job, number, calls, **overrides):
    callbacks = {name: lambda _, name=name: calls.append(name) for name in ("stage", "switch", "abort")}
    rank = ExpertRank(client, job, number, **{**callbacks, "lead_steps": 3, **overrides})
    rank.start()
    return rank


def test_sums_lists_numpy_and_torch_from_a_reused_buffer(client, job, path):
    with rank_of(client, job, 0, []) as rank:
        buffer = np.full((1, 4), 2**31 - 1, dtype=np.int32)
        for counts in (buffer, buffer, torch.tensor([[1.0, 2, 3, 4]]), SKEWED):
            rank.report(counts)
        buffer[:] = 0
        with pytest.raises(ValueError, match=r"\(1, 3\)"):
            rank.report([[1, 2, 3]])
    assert client.call("GET", f"{path}/loads")["counts"] == [[2**32 - 2 + n for n in (901, 702, 13, 9)]]


def test_counts_outlast_an_absent_server_in_bounded_memory(server, client, job, path):
    away = Client(f"127.0.0.1:{free_port()}")
    reporter = LoadReporter(away, job, 0, "only", interval=0.01)
    for _ in range(20_000):
        reporter.report([[1, 0, 0, 0]])
        assert len(reporter._queue) <= 256
    away.url = server.url
    reporter.close()
    assert client.call("GET", f"{path}/loads")["counts"] == [[20_000, 0, 0, 0]]


def test_ranks_of_different_speeds_switch_at_one_step(client, job, path):
    calls = [[], []]
    slow_stage = {"stage": lambda _: time.sleep(0.5)}
    ranks = [rank_of(client, job, 0, calls[0]), rank_of(client, job, 1, calls[1], **slow_stage)]
    client.call("POST", f"{path}/loads", {"counts": SKEWED})
    change = client.call("POST", f"{path}/rearrangements")["id"]

    def run(rank, pause):
        return next(step for step in range(5000, 10**6) if time.sleep(pause) or rank.step(step))

    with ThreadPoolExecutor() as pool:
        steps = list(pool.map(run, ranks, (0.001, 0.01)))

    done = client.call("GET", f"{path}/rearrangements/{change}", wait=60)
    assert (done["state"], steps) == ("DONE", [done["atStep"]] * 2)
    assert calls[0] == ["stage", "switch"]
    for rank in ranks:
        rank.close()


def test_slow_steps_renew_the_switch_deadline_and_a_rank_that_stops_is_named(client, job):
    path = job_path(job, "experts")
    shape = {"layers": 1, "experts": 4, "ranks": 2, "slots": 4, "trigger": "MANUAL", "switchDeadline": "4s"}
    client.call("PUT", path, shape)
    with rank_of(client, job, 0, [], lead_steps=12) as slow, rank_of(client, job, 1, []) as stuck:
        for rank in (slow, stuck):
            rank.step(0)
        client.call("POST", f"{path}/loads", {"counts": SKEWED})
        change = f"{path}/rearrangements/{client.call('POST', f'{path}/rearrangements')['id']}"
        until(lambda: client.call("GET", change)["state"] == "SWITCHING", "no commit")

        for step in range(1, 12):
            time.sleep(0.5)
            slow.step(step)
        assert client.call("GET", change)["state"] == "SWITCHING"
        assert slow.step(12)
        assert client.call("GET", change, wait=60)["reason"].startswith("rank 1 did not confirm the switch")


def test_a_failed_stage_aborts_the_others_and_frees_their_step(client, job, path):
    calls, offered = [], threading.Event()

    def out_of_memory(_):
        offered.wait(60)
        raise MemoryError("no room")

    with rank_of(client, job, 0, calls) as healthy, rank_of(client, job, 1, [], stage=out_of_memory):
        healthy.step(0)
        client.call("POST", f"{path}/loads", {"counts": SKEWED})
        change = f"{path}/rearrangements/{client.call('POST', f'{path}/rearrangements')['id']}"
        while client.call("GET", change)["missingRanks"] != [1]:
            time.sleep(0.02)
        offered.set()

        assert healthy.step(3) is False
    assert calls == ["stage", "abort"]
    assert "rank 1 failed to stage: MemoryError('no room')" in client.call("GET", change)["reason"]


def test_a_superseded_process_is_stopped(client, job, path):
    with rank_of(client, job, 0, []) as old:
        client.call("PUT", f"{path}/ranks/0", {"incarnation": "newer"})
        client.call("POST", f"{path}/loads", {"counts": SKEWED})
        client.call("POST", f"{path}/rearrangements")
        with pytest.raises(BallastError, match="superseded"):
            any(time.sleep(0.01) or old.step(step) for step in range(6000))


def test_the_example_moves_real_weights_and_keeps_its_outputs(server, installed):
    env = {**installed, "BALLAST_URL": server.url, "GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(
        [sys.executable, PACKAGE / "examples/moe_training.py"], env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    result = json.loads(done.stdout[done.stdout.index("{") :])
    assert result["expertsMoved"] > 0
    assert result["outputChange"] < 1e-5
    # The router learns on while the plan is made, for as many steps as the machine's speed allows.
    assert result["balanceAfter"] > result["balanceBefore"] + 0.25
    assert result["lastLoss"] < result["firstLoss"] / 2


def test_a_rank_stages_again_when_another_restarts(client, job, path):
    calls = []
    with rank_of(client, job, 0, calls, lead_steps=100) as rank:
        rank.step(0)
        client.call("POST", f"{path}/loads", {"counts": SKEWED})
        change = client.call("POST", f"{path}/rearrangements")["id"]

        def await_staged():
            deadline = time.monotonic() + 30
            while client.call("GET", f"{path}/rearrangements/{change}")["missingRanks"] != [1]:
                assert time.monotonic() < deadline
                time.sleep(0.02)

        await_staged()
        client.call("PUT", f"{path}/ranks/1", {"incarnation": "new"})
        await_staged()
        assert calls == ["stage", "abort", "stage"]
