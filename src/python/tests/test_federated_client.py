import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from ballast_client.federated_client import FederatedClient
from ballast_client.federation import ClientInfo, Federation, FederationFailed, Result

PACKAGE = Path(__file__).resolve().parents[1]


@pytest.fixture
def federation(client, job):
    return Federation(job, client)


def member(federation, name, **info):
    return FederatedClient(federation.job, name, ClientInfo(**info), federation.client)


def test_clients_train_when_chosen_and_stop_at_the_end(federation):
    federation.declare(2, over_selection=1, min_clients=3, rounds=3, selector="RANDOM", iterations=7)
    work = []

    def train(assignment):
        work.append((assignment.round, assignment.iterations))
        return Result(loss=np.float32(0.5), samples=np.int64(10))

    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda name: member(federation, name).run(train), "abc"))

    assert sorted(work) == [(1, 7), (1, 7), (2, 7), (2, 7), (3, 7), (3, 7)]
    assert federation.await_round(3)["loss"] == 0.5
    assert [each["state"] for each in federation.assignments(3)] == ["COUNTED", "COUNTED"]


def test_heartbeats_outlast_the_lease_and_tell_of_a_closed_round(federation):
    federation.declare(1, client_lease="2s", max_empty_rounds=1)

    def train(assignment):
        time.sleep(4)
        assert federation.show()["waitingFor"] == ["a"]
        federation.close_round(1)
        assert assignment.unwanted.wait(30)
        return Result(loss=1)

    with pytest.raises(FederationFailed, match="below the quorum"):
        member(federation, "a").run(train)
    assert [each["state"] for each in federation.assignments(1)] == ["LATE"]


def test_the_last_allowed_exception_is_reported_and_raised(federation):
    federation.declare(1)

    with pytest.raises(ZeroDivisionError):
        member(federation, "a").run(lambda assignment: Result(loss=1 / 0), max_failures=1)

    assert next(federation.assignments(1))["result"]["failure"] == "ZeroDivisionError: division by zero"
    assert federation.show()["clients"]["offline"] == 1


def test_a_client_survives_bad_rounds_that_are_not_in_a_row(federation):
    federation.declare(1, rounds=2)

    def train(assignment):
        if assignment.round % 2:
            federation.close_round(assignment.round)
            raise MemoryError("no room")
        return Result(loss=1)

    member(federation, "a").run(train, max_failures=2)

    assert [next(federation.assignments(number))["state"] for number in (1, 2, 3, 4)] == ["FAILED", "COUNTED"] * 2


def test_an_aggregator_that_crashed_goes_on_with_the_round_that_waits(federation):
    federation.declare(1, rounds=2, await_model=True, initial_model="m0", poll_interval="100ms")
    starts = []

    with ThreadPoolExecutor() as threads:
        threads.submit(member(federation, "a").run, lambda work: starts.append(work.model) or Result(samples=5))
        with pytest.raises(ZeroDivisionError):
            federation.aggregate(lambda completed: 1 / 0)
        last = federation.aggregate(lambda completed: f"{completed.model}+{completed.weights()}")

    assert starts == ["m0", "m0+[1.0]"]
    assert last == "m0+[1.0]+[1.0]"


@pytest.mark.parametrize("flags", [[], ["--concurrency", "6"]])
def test_the_example_learns_from_the_published_models_and_goes_on(federation, tmp_path, flags):
    def run(rounds):
        command = [sys.executable, PACKAGE / "examples/federated_training.py", "--job", federation.job, *flags]
        environment = {**os.environ, "BALLAST_URL": federation.client.url, "PYTHONPATH": str(PACKAGE)}
        done = subprocess.run([*command, "--rounds", rounds], cwd=tmp_path, env=environment, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return [float(loss) for loss in re.findall(rb"loss ([\d.]+)", done.stdout)]

    losses = run("10") + run("14")

    assert len(losses) == 14
    assert losses[-1] < 0.7 * losses[0]
    updates = {number: federation.updates(number) for number in range(1, 11)}
    for number, counted in updates.items():
        assert all(each.model.endswith(f"model-{number - 1 - each.staleness}.npy") for each in counted)
    assert any(each.staleness for counted in updates.values() for each in counted) == bool(flags)


def test_a_framework_chooses_by_label_and_a_diverged_loss_is_a_failure(federation):
    federation.declare(2, driver="FRAMEWORK", labels={"my_site": "north"})
    north = ClientInfo(labels={"my_site": "north"})

    chosen = federation.choose("abc", info={"a": north, "c": north})["training"]
    receipts = federation.report(1, {"a": Result(loss=float("nan")), "c": Result(loss=2)})["receipts"]

    assert [each["client"] for each in chosen] == ["a", "c"]
    assert [each["outcome"] for each in receipts] == ["FAILED", "COUNTED"]
    assert "lower learning rate" in receipts[0]["detail"]
