"""Federated training with an aggregator: softmax regression on generated data, which the clients share unevenly.

    python federated_training.py [--concurrency 6]      the aggregator and eight clients, as threads
    python federated_training.py --rounds 24            goes on with the same job

Models and updates are files in --folder, which stands for storage that all can reach. Ballast sees only their names.
"""

import argparse
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ballast_client import Refused
from ballast_client.federated_client import Assignment, FederatedClient
from ballast_client.federation import ClientInfo, CompletedRound, Federation, Result

CLIENTS, CLASSES, FEATURES, SAMPLES, BATCH = 8, 8, 20, 400, 32
LEARNING_RATE = 0.02
CENTRES = np.random.default_rng(0).normal(scale=0.7, size=(CLASSES, FEATURES))

Weights = NDArray[np.float64]
Labels = NDArray[np.int64]


def generate(seed: int, classes: list[int]) -> tuple[Weights, Labels]:
    random = np.random.default_rng(seed)
    labels = random.choice(classes, SAMPLES)
    return CENTRES[labels] + random.normal(size=(SAMPLES, FEATURES)), labels


def predict(weights: Weights, x: Weights, labels: Labels) -> tuple[Weights, float]:
    """Each class's probability, and the cross-entropy."""
    scores = np.exp(x @ weights)
    probabilities = scores / scores.sum(axis=1, keepdims=True)
    return probabilities, float(-np.log(probabilities[np.arange(len(labels)), labels]).mean())


def change_file(folder: Path, client: str, round_number: int) -> Path:
    return folder / f"change-{round_number}-{client}.npy"


def train(folder: Path, index: int, assignment: Assignment) -> Result:
    """A client starts from the model that its assignment names, and stores its change before it reports."""
    x, labels = generate(index + 1, [(index + step) % CLASSES for step in range(3)])
    start = np.load(str(assignment.model))
    weights, losses = start.copy(), []
    for batch in np.random.default_rng(assignment.round).integers(SAMPLES, size=(assignment.iterations, BATCH)):
        probabilities, loss = predict(weights, x[batch], labels[batch])
        weights -= LEARNING_RATE * x[batch].T @ (probabilities - np.eye(CLASSES)[labels[batch]]) / BATCH
        losses.append(loss)
        time.sleep(0.001 * (index + 1))  # Some devices are slower than others.
    np.save(change_file(folder, f"phone-{index}", assignment.round), weights - start)
    return Result(loss=float(np.mean(losses)), samples=SAMPLES)


def average(folder: Path, federation: Federation, completed: CompletedRound) -> str:
    """The aggregator adds the weighted changes to the latest model, and returns the new one's address."""
    weights = np.load(str(completed.model))
    for update, weight in zip(completed.updates, completed.weights(), strict=True):
        weights += weight * np.load(change_file(folder, update.client, update.round))
    address = folder / f"model-{completed.number}.npy"
    np.save(address, weights)

    x, labels = generate(99, list(range(CLASSES)))
    probabilities, loss = predict(weights, x, labels)
    accuracy = float(np.mean(probabilities.argmax(axis=1) == labels))
    federation.evaluate(completed.number, loss=loss, accuracy=accuracy)
    staleness = [update.staleness for update in completed.updates]
    print(f"round {completed.number}: loss {loss:.3f}, accuracy {accuracy:.3f}, staleness {staleness}", flush=True)
    return str(address)


def start_job(federation: Federation, folder: Path, rounds: int, concurrency: int | None) -> None:
    """Declares the job, or goes on with the one that is there."""
    try:
        federation.resume(rounds)
    except Refused as refusal:
        if refusal.status != 404:
            raise SystemExit(f"{refusal}; pass a higher --rounds, or another --job") from None
        first = folder / "model-0.npy"
        np.save(first, np.zeros((FEATURES, CLASSES)))
        federation.declare(4, rounds=rounds, min_clients=CLIENTS, initial_model=str(first), concurrency=concurrency)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--job", default="federated-example")
    parser.add_argument("--folder", type=Path, default=Path("models"))
    parser.add_argument("--rounds", type=int, default=12, help="the job's total")
    parser.add_argument("--concurrency", type=int, help="gives a new job asynchronous rounds")
    options = parser.parse_args()
    folder = (options.folder / options.job).resolve()
    folder.mkdir(parents=True, exist_ok=True)

    federation = Federation(options.job)
    start_job(federation, folder, options.rounds, options.concurrency)
    for index in range(CLIENTS):
        client = FederatedClient(options.job, f"phone-{index}", ClientInfo(samples=SAMPLES))
        threading.Thread(target=client.run, args=(partial(train, folder, index),), daemon=True).start()
    print("The last model is", federation.aggregate(partial(average, folder, federation)))


if __name__ == "__main__":
    main()
