import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ballast_client.federated_client import FederatedClient
from ballast_client.federation import ClientInfo, Federation, FederationFailed, Result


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


def test_an_exception_is_reported_and_raised(federation):
    federation.declare(1)

    with pytest.raises(ZeroDivisionError):
        member(federation, "a").run(lambda assignment: Result(loss=1 / 0))

    assert next(federation.assignments(1))["result"]["failure"] == "ZeroDivisionError: division by zero"
    assert federation.show()["clients"]["offline"] == 1


def test_a_framework_chooses_by_label_and_a_diverged_loss_is_a_failure(federation):
    federation.declare(2, driver="FRAMEWORK", labels={"my_site": "north"})
    north = ClientInfo(labels={"my_site": "north"})

    chosen = federation.choose("abc", info={"a": north, "c": north})["training"]
    receipts = federation.report(1, {"a": Result(loss=float("nan")), "c": Result(loss=2)})["receipts"]

    assert [each["client"] for each in chosen] == ["a", "c"]
    assert [each["outcome"] for each in receipts] == ["FAILED", "COUNTED"]
