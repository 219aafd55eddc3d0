"""Federated rounds as a job's owner sees them: settings, rounds, models, and choosing for a framework."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from ballast_client.client import BallastError, Client, job_path, log

LONG_POLL_SECONDS = 30.0

_LARGEST_LOSS = 1e30
_LONGEST_FAILURE = 500
_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


class FederationFailed(BallastError):
    """The job failed. The message is the server's reason."""


@dataclass(frozen=True)
class ClientInfo:
    """`compute_capacity` is in training samples a second, and `bandwidth` in Mbit/s."""

    device_type: str | None = None
    compute_capacity: float | None = None
    bandwidth: float | None = None
    samples: int | None = None
    labels: Mapping[str, str] | None = None

    def to_json(self) -> dict[str, Any]:
        return _fields(asdict(self))


@dataclass(frozen=True)
class Result:
    """`loss` is the mean per-sample loss over all the round's mini-batches, and `loss_rms` its root mean square."""

    loss: float | None = None
    accuracy: float | None = None
    samples: int | None = None
    seconds: float | None = None
    loss_rms: float | None = None
    iterations: int | None = None
    failure: str | None = None

    def to_json(self, round_number: int) -> dict[str, Any]:
        """A loss that has diverged is sent as a failure, so that the update does not count."""
        failure = self.failure
        for loss in (self.loss, self.loss_rms):
            if failure is None and loss is not None and not abs(loss) <= _LARGEST_LOSS:
                failure = f"the loss is {float(loss)}; try a lower learning rate, and check the data for NaN"
        if failure is not None:
            return {"round": round_number, "failure": failure.replace("\0", " ")[:_LONGEST_FAILURE]}
        return _fields({"round": round_number, **vars(self), "accuracy": _as_share(self.accuracy)})


@dataclass(frozen=True)
class Update:
    """A result that counted. `round` and `model` are those of the client's assignment.

    A client that never said how many samples it has is given the mean of the others'.
    """

    client: str
    round: int
    model: str | None
    samples: int
    staleness: int
    iterations: int = 1


@dataclass(frozen=True)
class CompletedRound:
    """A round that needs its model. `model` is the latest one, to which the updates apply."""

    number: int
    model: str | None
    updates: list[Update]

    def weights(self) -> list[float]:
        """For each update, the factor of the change that its client made. See `update_weights`."""
        return update_weights((update.samples, update.staleness, update.iterations) for update in self.updates)


def update_weights(updates: Iterable[tuple[float, int, int]]) -> list[float]:
    """Takes (samples, staleness, iterations). Each one's weight is its share of the samples over 1 + staleness.

    As in FedNova, a change is scaled to the mean number of iterations, so that doing more of them gives no more say.
    """
    triples = list(updates)
    total = sum(samples for samples, _, _ in triples)
    mean_iterations = sum(samples / total * iterations for samples, _, iterations in triples)
    return [
        samples / total / (1 + staleness) * mean_iterations / iterations for samples, staleness, iterations in triples
    ]


class Federation:
    """One job's federation. Replies are the API's JSON."""

    def __init__(self, job: str, client: Client | None = None) -> None:
        self.job = job
        self.client = client or Client()

    def declare(self, clients_per_round: int, **settings: object) -> Any:
        """Takes the API's settings in snake case, such as `round_deadline="5m"`."""
        return self._call("PUT", body=_fields({"clients_per_round": clients_per_round, **settings}))

    def change(self, **settings: object) -> Any:
        """Changes only the settings that it names."""
        return self._call("PATCH", body=_fields(settings))

    def show(self) -> Any:
        return self._call("GET")

    def finish(self) -> Any:
        return self._call("POST", "finish")

    def pause(self) -> Any:
        return self._call("POST", "pause")

    def resume(
        self, rounds: int | None = None, *, target_loss: float | None = None, target_accuracy: float | None = None
    ) -> Any:
        """Goes on after a pause, a finish or a failure. `rounds` is the new total."""
        goal = {"rounds": rounds, "target_loss": target_loss, "target_accuracy": target_accuracy}
        return self._call("POST", "resume", body=_fields(goal))

    def aggregate(self, average: Callable[[CompletedRound], str]) -> str | None:
        """Publishes the address that `average` returns for each round of the job.

        Returns the last model's address when the job finishes, and raises `FederationFailed` when it fails. It keeps
        no state: started again after a crash, it goes on with the round that waits.
        """
        self._call("PUT", "aggregation")
        while True:
            task = self.client.call("GET", self.path("aggregation"), wait=LONG_POLL_SECONDS)
            if (number := task["round"]) is not None:
                self.publish(number, average(CompletedRound(number, task["model"], self.updates(number))))
            elif task["state"] == "FAILED":
                raise FederationFailed(task["endReason"])
            elif task["state"] == "FINISHED":
                return None if task["model"] is None else str(task["model"])

    def updates(self, number: int) -> list[Update]:
        """The results that counted in a round."""
        counted = list(self._list("rounds", number, "updates"))
        known = [each["result"]["samples"] for each in counted if each["result"]["samples"]]
        typical = round(sum(known) / len(known)) if known else 1
        return [
            Update(
                each["client"],
                each["round"],
                each["model"],
                each["result"]["samples"] or typical,
                each["staleness"],
                each["result"]["iterations"] or each["iterationNum"],
            )
            for each in counted
        ]

    def publish(self, number: int, uri: str) -> Any:
        """Names a completed round's model, from which later assignments start."""
        return self._call("PUT", "rounds", number, "model", body={"uri": uri})

    def await_round(self, number: int) -> Any:
        """Returns a round that has opened, once it has closed. Its deadline bounds the wait."""
        while True:
            state = self.client.call("GET", self.path("rounds", number), wait=LONG_POLL_SECONDS)
            if state["state"] != "OPEN":
                return state

    def assignments(self, number: int) -> Iterator[Any]:
        """The clients that the round chose, and what became of their work."""
        return self._list("rounds", number, "assignments")

    def choose(
        self,
        candidates: Iterable[str],
        *,
        info: Mapping[str, ClientInfo] | None = None,
        count: int | None = None,
        deadline: str | None = None,
    ) -> Any:
        """Opens a round among the clients that are online and free. The reply's `training` lists the chosen.

        In an asynchronous job it fills the vacant places, and `training` lists all who are at work.
        """
        described = {name: each.to_json() for name, each in (info or {}).items()}
        body = {"candidates": list(candidates), "info": described, "count": count, "deadline": deadline}
        return self._call("POST", "rounds", body=_fields(body))

    def report(self, number: int, results: Mapping[str, Result]) -> Any:
        """The reply has a receipt for each, and its `training` includes the replacements for failures."""
        body = {"results": {name: result.to_json(number) for name, result in results.items()}}
        return self._call("POST", "results", body=body)

    def close_round(self, number: int) -> Any:
        return self._call("POST", "rounds", number, "close")

    def evaluate(self, number: int, *, loss: float | None = None, accuracy: float | None = None) -> Any:
        """Figures that are not finite are left out."""
        given = {"loss": loss, "accuracy": _as_share(accuracy)}
        finite = {name: value for name, value in given.items() if value is not None and math.isfinite(value)}
        return self._call("PUT", "rounds", number, "evaluation", body=_fields(finite))

    def path(self, *parts: object) -> str:
        return job_path(self.job, "federation", *parts)

    def _list(self, *parts: object) -> Iterator[Any]:
        cursor = ""
        while cursor is not None:
            page = self.client.call("GET", self.path(*parts), query={"limit": 1000, "cursor": cursor or None})
            yield from page["items"]
            cursor = page["next"]

    def _call(self, method: str, *parts: object, body: object = None) -> Any:
        return self.client.call(method, self.path(*parts), body)


def to_seconds(duration: str) -> float:
    """Reads a duration of the API, such as "30s"."""
    number = duration.rstrip("msdh")
    return float(number) * _UNIT_SECONDS[duration[len(number) :] or "s"]


def _as_share(accuracy: float | None) -> float | None:
    """An accuracy above 1 is in percent. One that fits neither scale is left out, and costs no result."""
    if accuracy is None or 0 <= accuracy <= 1:
        return accuracy
    if 1 < accuracy <= 100:
        return accuracy / 100
    log.warning("An accuracy of %s is neither a share nor in percent, so it is left out", accuracy)
    return None


def _fields(values: Mapping[str, Any]) -> dict[str, Any]:
    """In camel case and without None. A NumPy or tensor scalar becomes a plain number."""
    return {
        _camel(name): value.item() if hasattr(value, "item") else value
        for name, value in values.items()
        if value is not None
    }


def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)
