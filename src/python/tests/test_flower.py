"""Flower's own simulation runtime, grid, ServerApp and ClientApp. Threads stand in for its Ray workers."""

import os
import sys
import threading
import types

# Flower reads this on import, and would otherwise send usage reports.
os.environ["FLWR_TELEMETRY_ENABLED"] = "0"

import numpy as np
import pytest
from flwr.app import ArrayRecord, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.server.superlink.fleet.vce import backend
from flwr.serverapp import ServerApp
from flwr.simulation import run_simulation

from ballast_client.federation import Federation, FederationFailed
from ballast_client.flower import BallastFedAvg

NODES = 6
TRUTH = np.array([2.0, -3.0, 1.0])


class ThreadBackend(backend.Backend):
    num_workers = NODES

    def build(self, app_fn):
        self.app = app_fn()

    def is_worker_idle(self):
        return True

    def terminate(self):
        pass

    def process_message(self, message, context):
        return self.app(message=message, context=context), context


@pytest.fixture(autouse=True)
def threads_for_ray(monkeypatch):
    monkeypatch.setitem(sys.modules, f"{backend.__name__}.raybackend", types.SimpleNamespace(RayBackend=ThreadBackend))


def generated(seed, count):
    x = np.random.default_rng(seed).normal(size=(count, len(TRUTH)))
    return x, (x @ TRUTH > 0).astype(float)


def evaluate(number, arrays):
    x, y = generated(99, 500)
    return MetricRecord({"accuracy": float(np.mean((x @ arrays.to_numpy_ndarrays()[0] > 0) == y))})


def logistic_regression(before_training):
    app = ClientApp()

    @app.train()
    def train(message, context):
        node = context.node_config["partition-id"]
        before_training(node, message.content["config"])
        x, y = generated(node, 80)
        weights = message.content["arrays"].to_numpy_ndarrays()[0].copy()
        losses = []
        for _ in range(message.content["config"]["iterations"]):
            p = 1 / (1 + np.exp(-x @ weights))
            losses.append(-np.mean(np.log(np.where(y, p, 1 - p))))
            weights -= 0.1 * x.T @ (p - y) / len(y)
        metrics = MetricRecord({"num-examples": len(y), "train_loss": float(np.mean(losses))})
        return Message(RecordDict({"arrays": ArrayRecord([weights]), "metrics": metrics}), reply_to=message)

    return app


def simulate(federation, before_training=lambda node, config: None, after=lambda: None, rounds=50):
    server, results = ServerApp(), []

    @server.main()
    def main(grid, context):
        strategy = BallastFedAvg(federation, fraction_evaluate=0)
        try:
            results.append(strategy.start(grid, ArrayRecord([-TRUTH / 4]), rounds, evaluate_fn=evaluate))
        finally:
            after()

    run_simulation(server, logistic_regression(before_training), NODES, backend_name="threads")
    return results[0]


def test_training_stops_at_the_target_accuracy(client, job):
    federation = Federation(job, client)
    federation.declare(
        2, driver="FRAMEWORK", min_clients=NODES, iterations=10, target_accuracy=0.95, target_source="EVALUATION"
    )

    result = simulate(federation)

    accuracies = [metrics["accuracy"] for metrics in result.evaluate_metrics_serverapp.values()]
    assert accuracies[0] == 0
    assert max(accuracies[:-1]) < 0.95 <= accuracies[-1]
    assert "met the target of 0.95" in federation.show()["endReason"]
    assert federation.await_round(1)["loss"] == pytest.approx(result.train_metrics_clientapp[1]["train_loss"])


def test_a_failed_node_is_replaced_and_a_straggler_is_not_waited_for(client, job):
    federation = Federation(job, client)
    federation.declare(3, driver="FRAMEWORK", min_clients=NODES, selector="RANDOM", iterations=3)
    turns, released, counts = iter(range(100)), threading.Event(), set()

    def disturb(node, config):
        counts.add(config["iterations"])
        turn = next(turns)
        if turn == 0:
            raise MemoryError("no room")
        if turn == 1:
            released.wait(120)

    simulate(federation, disturb, released.set, rounds=2)

    first = {each["client"]: each["state"] for each in federation.assignments(1)}
    assert sorted(first.values()) == ["COUNTED", "COUNTED", "COUNTED", "FAILED", "OVERDUE"]
    assert "OVERDUE" not in {first.get(each["client"]) for each in federation.assignments(2)}
    assert counts == {3}
    assert federation.show()["completedRounds"] == 2


def test_nodes_that_all_fail_fail_the_job(client, job):
    federation = Federation(job, client)
    federation.declare(2, driver="FRAMEWORK", min_clients=NODES, max_empty_rounds=1)

    with pytest.raises(FederationFailed, match="6 dropped out"):
        simulate(federation, lambda node, config: 1 / 0)
