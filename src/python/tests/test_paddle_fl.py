"""Paddle's own FLClient, datasets and executor, in one process each, with no parameter server."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ballast_client.federation import Federation

PROGRAM = Path(__file__).with_name("paddle_fl_worker.py")


def start(kind, federation, folder):
    folder.mkdir()
    environment = {**os.environ, "BALLAST_URL": federation.client.url, "PYTHONPATH": str(PROGRAM.parents[1])}
    command = [sys.executable, PROGRAM, kind, federation.job, folder.name]
    with (folder / "log").open("w") as log:
        return subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)


def outcome(process, folder):
    try:
        assert process.wait(400) == 0, (folder / "log").read_text()[-3000:]
    finally:
        process.kill()
    return json.loads((folder / "outcome.json").read_text())


def test_the_stock_client_runs_on_the_transport(client, job, tmp_path):
    federation = Federation(job, client)
    federation.declare(1, rounds=2)

    told = outcome(start("stock", federation, tmp_path / "stock"), tmp_path / "stock")

    assert told == {"states": ["JOIN", "JOIN", "FINISH"], "alone": "WAIT"}
    assert federation.show()["endReason"] == "it completed its 2 rounds"
    info = client.call("GET", federation.path("clients", 0))["info"]
    assert (info["deviceType"], info["computeCapacity"], info["bandwidth"]) == ("Android", 10, 100)


def test_the_subclass_trains_only_when_chosen_and_for_its_iterations(client, job, tmp_path):
    federation = Federation(job, client)
    # The fairness floor takes every place, so the two clients take turns.
    federation.declare(
        1, over_selection=1, min_clients=2, rounds=4, iterations=11, adapt_iterations=False, fair_share=1
    )

    workers = {name: start("subclass", federation, tmp_path / name) for name in ("a", "b")}
    try:
        told = {name: outcome(process, tmp_path / name) for name, process in workers.items()}
    finally:
        for process in workers.values():
            process.kill()

    assert sorted(each["saved"] for each in told.values()) == [[1, 3, 4], [2, 4, 4]]
    for name, each in told.items():
        assert (each["steps"], each["inferred"]) == (22, [True, True])
        assert [speed > 0 for speed in each["speeds"]] == [True, True]
        dump = (tmp_path / name / f"dump/epoch_{each['saved'][0]}/part-000-00000").read_text()
        points = re.findall(r"^\tx:1:(\S+)\ty:1:(\S+)$", dump, flags=re.MULTILINE)
        assert [float(y) for _, y in points] == pytest.approx([5 * float(x) + 5 for x, _ in points], abs=1e-3)
        assert (len(points), dump.count(",fc_0.w_0):")) == (84, 11)
    first, last = federation.await_round(1), federation.await_round(4)
    assert first["samples"] == 60
    assert last["loss"] < first["loss"] / 2
