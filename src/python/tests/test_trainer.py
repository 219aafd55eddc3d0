"""A real Trainer on two ranks, through each kind of fault."""

import itertools
import signal
import statistics
import sys
from pathlib import Path

import pytest
from processes import start_fixture, until  # noqa: F401

pytest.importorskip("transformers")

WORKER = Path(__file__).with_name("trainer_worker.py")


def test_each_fault_is_blamed_on_its_member_and_a_preemption_loses_no_step(start, client, job, tmp_path):
    """The Trainer is unmodified until the pre-emption, for which it has the callback."""
    roster, log = f"/jobs/{job}/roster", tmp_path / "steps"
    log.touch()
    client.call("PUT", roster, {"maxWorkers": 2, "hangTimeout": "12s", "confirmTimeout": "30s"})

    def launch(node):
        flags = ["--job", job, "--name", node, "--index", "ab".index(node), "--restart", "--on-hang", "stop"]
        return start("ballast-run", *flags, "--", sys.executable, WORKER, NODE=node, HF_HUB_OFFLINE="1")

    def starts():
        """For each start of rank 0, the time and the number of each step."""
        rows = [line.split() for line in log.read_text().split("\n")[:-1]]
        groups = itertools.groupby(rows, key=lambda row: row[2])
        return [[(float(at), int(step)) for at, step, _ in group] for _, group in groups]

    def train(start_number, up_to):
        until(lambda: len(starts()) == start_number and starts()[-1][-1][1] >= up_to, lambda: nodes[0].output, 400)

    nodes = [launch("a"), launch("b")]
    train(1, 15)
    (tmp_path / "slow-a").touch()
    until(lambda: client.call("GET", roster)["stragglers"], "no straggler was named")
    (tmp_path / "slow-a").unlink()
    until(lambda: not client.call("GET", roster)["stragglers"], "the straggler stayed named")
    (tmp_path / "crash-b").touch()
    train(2, starts()[0][-1][1] + 15)
    (tmp_path / "use-callback").touch()
    (tmp_path / "hang-b").touch()
    train(3, starts()[1][-1][1] + 15)
    nodes[1].process.terminate()
    nodes[1].exits(128 + signal.SIGTERM)
    nodes[1] = launch("b")
    train(4, starts()[2][-1][1] + 5)
    client.call("POST", f"{roster}/close", {"generation": 4, "stayClosed": True})
    assert [node.exits(0) for node in nodes]

    incidents = client.call("GET", f"{roster}/incidents")["items"]
    assert [(each["cause"], each["member"], each["rank"]) for each in incidents[1:]] == [
        ("PREEMPTED", "b", 1),
        ("HANG", "b", 1),
        ("CRASH", "b", 1),
        ("STRAGGLER", "a", 0),
    ]
    stop, preemption, hang, crash, straggler = incidents
    assert "uncorrectable ECC error" in crash["lastLines"]
    assert "in __getitem__" in hang["lastLines"]
    _, _, drained, resumed = starts()
    assert (preemption["step"], resumed[0][1]) == (drained[-1][1], drained[-1][1] + 1)
    saved = {file.name for file in (tmp_path / f"out/checkpoint-{stop['step']}").iterdir()}
    assert saved >= {"model.safetensors", "optimizer.pt", "trainer_state.json", "rng_state_0.pth", "rng_state_1.pth"}

    seconds = {}
    for steps in starts():
        for (before, _), (at, step) in itertools.pairwise(steps):
            seconds.setdefault(step, at - before)
    usual = statistics.median(seconds.values())
    # The straggler's steps count at the usual pace.
    clock = sum(usual if took > 1 else took for took in seconds.values())
    goodput = client.call("GET", roster)["goodput"]
    print(f"training by the clock: {clock:.1f} s; by Ballast: {goodput}")
    assert goodput["trainingSeconds"] == pytest.approx(clock, abs=5)
    assert straggler["lostSeconds"] > 2
