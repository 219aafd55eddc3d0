"""Flower's own simulation runtime, grid, ServerApp and ClientApp. Threads stand in for its Ray workers."""

import os
import sys
import threading
import time
import types

# Flower reads this on import, and would otherwise send usage reports.
os.environ["FLWR_TELEMETRY_ENABLED"] = "0"

import numpy as np
import pytest
from flwr.app import ArrayRecord, ConfigRecord, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.server.superlink.fleet.vce import backend
from flwr.serverapp import ServerApp
from flwr.serverapp.strategy import DifferentialPrivacyServerSideFixedClipping, FedAdam, FedAvg
from flwr.simulation import run_simulation

from ballast_client import BallastError, Refused
from ballast_client.federation import Federation, FederationFailed
from ballast_client.flower import BallastFedAvg, BallastStrategy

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
    """`before_training` may return the number of samples to report. A node does one thing at a time, as a SuperNode."""
    app, turns = ClientApp(), [threading.Lock() for _ in range(NODES)]

    @app.evaluate()
    def judge(message, context):
        with turns[context.node_config["partition-id"]]:
            metrics = MetricRecord({**evaluate(0, message.content["arrays"]), "num-examples": 500})
        return Message(RecordDict({"metrics": metrics}), reply_to=message)

    @app.train()
    def train(message, context):
        node = context.node_config["partition-id"]
        with turns[node]:
            samples = before_training(node, message.content["config"])
        x, y = generated(node, 80)
        weights = message.content["arrays"].to_numpy_ndarrays()[0].copy()
        losses = []
        for _ in range(message.content["config"]["iterations"]):
            p = 1 / (1 + np.exp(-x @ weights))
            losses.append(-np.mean(np.log(np.where(y, p, 1 - p))))
            weights -= 0.1 * x.T @ (p - y) / len(y)
        metrics = MetricRecord(
            {"num-examples": len(y) if samples is None else samples, "train_loss": float(np.mean(losses))}
        )
        return Message(RecordDict({"arrays": ArrayRecord([weights]), "metrics": metrics}), reply_to=message)

    return app


def serve(main, app):
    server, results = ServerApp(), []
    server.main()(lambda grid, context: results.append(main(grid)))
    run_simulation(server, app, NODES, backend_name="threads")
    return results[0]


def simulate(federation, before_training=lambda node, config: None, after=lambda: None, rounds=50):
    def main(grid):
        try:
            return BallastFedAvg(federation).start(grid, ArrayRecord([-TRUTH / 4]), rounds, evaluate_fn=evaluate)
        finally:
            after()

    return serve(main, logistic_regression(before_training))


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

    result = simulate(federation, disturb, released.set, rounds=2)

    first = {each["client"]: each["state"] for each in federation.assignments(1)}
    assert sorted(first.values()) == ["COUNTED", "COUNTED", "COUNTED", "FAILED", "OVERDUE"]
    assert "OVERDUE" not in {first.get(each["client"]) for each in federation.assignments(2)}
    assert counts == {3}
    assert list(result.evaluate_metrics_clientapp) == [1, 2]
    assert federation.show()["completedRounds"] == 2


@pytest.mark.parametrize("fault", [lambda node, config: 1 / 0, lambda node, config: 0], ids=["error", "no samples"])
def test_nodes_that_all_fail_fail_the_job(client, job, fault):
    federation = Federation(job, client)
    federation.declare(2, driver="FRAMEWORK", min_clients=NODES, max_empty_rounds=1)

    with pytest.raises(FederationFailed, match="6 dropped out"):
        simulate(federation, fault)


def test_a_second_start_trains_through_a_pause_and_a_third_raises(client, job):
    federation = Federation(job, client)
    federation.declare(2, driver="FRAMEWORK", rounds=3)

    def pause_a_while(number, arrays):
        if number == 1:
            federation.pause()
            threading.Timer(0.5, federation.resume).start()

    def main(grid):
        strategy = BallastFedAvg(federation, fraction_evaluate=0)
        first = strategy.start(grid, ArrayRecord([TRUTH]), 1)
        second = strategy.start(grid, first.arrays, 5, evaluate_fn=pause_a_while)
        with pytest.raises(Refused, match="higher total"):
            strategy.start(grid, second.arrays, 5)
        return second

    assert list(serve(main, logistic_regression(lambda node, config: None)).train_metrics_clientapp) == [1, 2]


def test_asynchronous_rounds_add_each_counted_change_once_by_its_staleness(client, job):
    federation = Federation(job, client)
    federation.declare(2, driver="FRAMEWORK", concurrency=4, min_clients=NODES, rounds=5, selector="RANDOM")
    app, turns = ClientApp(), iter(range(1000))

    @app.train()
    def add_one(message, context):
        start = message.content["arrays"].to_numpy_ndarrays()[0]
        if next(turns) == 0:
            while federation.show()["completedRounds"] == 0:
                time.sleep(0.05)
        metrics = MetricRecord({"num-examples": 1, "train_loss": float(start[0])})
        return Message(RecordDict({"arrays": ArrayRecord([start + 1]), "metrics": metrics}), reply_to=message)

    @app.evaluate()
    def judge(message, context):
        return Message(RecordDict({"metrics": MetricRecord({"num-examples": 1, "loss": 1.0})}), reply_to=message)

    result = serve(lambda grid: BallastFedAvg(federation).start(grid, ArrayRecord([np.zeros(1)]), 9), app)

    models, stale = [0.0], 0
    for number in range(1, 6):
        updates = client.call("GET", federation.path("rounds", number, "updates"))["items"]
        for update in updates:
            assert update["result"]["loss"] == pytest.approx(models[-1 - update["staleness"]])
            stale += update["staleness"]
        models.append(models[-1] + np.mean([1 / (1 + update["staleness"]) for update in updates]))
    assert stale > 0
    assert result.arrays.to_numpy_ndarrays()[0][0] == pytest.approx(models[-1])


def adding(change, metrics=lambda node: {"num-examples": 10}):
    """An app whose nodes add `change(node, config)` to the model."""
    app = ClientApp()

    @app.train()
    def train(message, context):
        node = context.node_config["partition-id"]
        trained = message.content["arrays"].to_numpy_ndarrays()[0] + change(node, message.content["config"])
        reply = {"arrays": ArrayRecord([trained]), "metrics": MetricRecord(metrics(node))}
        return Message(RecordDict(reply), reply_to=message)

    return app


def run(strategy, app, rounds, **options):
    result = serve(lambda grid: strategy.start(grid, ArrayRecord([np.zeros(1)]), rounds, **options), app)
    return result.arrays.to_numpy_ndarrays()[0][0]


def test_a_server_optimiser_gives_what_it_gives_under_flower_although_a_node_fails(client, job):
    federation = Federation(job, client)
    federation.declare(3, driver="FRAMEWORK", min_clients=NODES)
    turns = iter(range(100))
    ours = BallastStrategy(federation, FedAdam(fraction_evaluate=0, min_available_nodes=NODES))

    model = run(ours, adding(lambda node, config: 1 / 0 if next(turns) == 0 else 1.0), 3)

    assert model == pytest.approx(run(FedAdam(fraction_evaluate=0), adding(lambda node, config: 1.0), 3))
    assert sorted(each["state"] for each in federation.assignments(1)) == ["COUNTED"] * 3 + ["FAILED"]


def test_differential_privacy_clips_every_round_and_its_losses_steer_no_choice(client, job):
    federation = Federation(job, client)
    federation.declare(3, driver="FRAMEWORK", min_clients=NODES)
    turns = iter(range(100))
    private = DifferentialPrivacyServerSideFixedClipping(FedAvg(fraction_evaluate=0), 0, 0.5, 3)
    app = adding(
        lambda node, config: 1 / 0 if next(turns) == 0 else 9.0, lambda node: {"num-examples": 10, "train_loss": 1.0}
    )

    assert run(BallastStrategy(federation, private), app, 2) == pytest.approx(1.0)
    assert federation.await_round(1)["loss"] is None


def test_a_wrapper_around_ballast_is_refused_with_the_cure(client, job):
    wrapped = DifferentialPrivacyServerSideFixedClipping(BallastFedAvg(Federation(job, client)), 0, 0.5, 3)

    with pytest.raises(BallastError, match="put Ballast outermost"):
        wrapped.configure_train(1, ArrayRecord([np.zeros(1)]), ConfigRecord(), object())


def test_more_iterations_and_a_missing_count_of_samples_give_no_node_more_say(client, job):
    federation = Federation(job, client)
    federation.declare(NODES, driver="FRAMEWORK")

    def metrics(node):
        return {"iterations": 100 if node % 2 else 20} | ({"num-examples": 50} if node else {})

    app = adding(lambda node, config: 100.0 if node % 2 else -20.0, metrics)

    assert run(BallastFedAvg(federation, fraction_evaluate=0), app, 1) == pytest.approx(0, abs=1e-9)


def test_an_apps_own_metrics_end_no_run_and_evaluation_judges_the_target(client, job):
    federation = Federation(job, client)
    federation.declare(2, driver="FRAMEWORK", min_clients=NODES, target_accuracy=0.9)
    percent = [30.0, 0.95, 50.0, 92.0, 99.0]

    def judge(number, arrays):
        return MetricRecord({"top5_acc": 99.0, "aux_loss": [1.0], "Accuracy": percent[max(0, number - 1)]})

    app = adding(lambda node, config: 1.0, lambda node: {"num-examples": 5, "train_accuracy": 95.0, "seconds": -1})

    assert run(BallastFedAvg(federation, fraction_evaluate=0), app, 5, evaluate_fn=judge) == 4
    assert federation.await_round(1)["accuracy"] == pytest.approx(0.95)
    assert "an accuracy of 0.9200" in federation.show()["endReason"]
