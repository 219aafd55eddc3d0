"""Real Lightning, Accelerate and Hugging Face's Trainer under ballast-run. Two addresses stand for two hosts."""

import json
import re
import signal
import sys
from pathlib import Path

import pytest
from processes import start_fixture, until  # noqa: F401

from ballast_client.run._environment import _device_variables


def test_two_hosts_train_one_model(start, job):
    program = ["--", sys.executable, Path(__file__).with_name("frameworks_worker.py")]
    hosts = [start("ballast-run", "--job", job, "--workers", 2, "--endpoint", f"127.0.0.{n}", *program) for n in (2, 3)]
    outputs = [host.exits(0) for host in hosts]

    for framework in ("lightning", "accelerate", "trainer"):
        first, second = (json.loads(re.search(rf"with_{framework}: (.*)", output)[1]) for output in outputs)
        assert (first["rank"], second["rank"]) == (0, 1), framework
        assert sorted(first["rows"] + second["rows"]) == list(range(16)), framework
        assert first["weights"] == second["weights"], framework


def test_a_preempted_lightning_run_saves_on_both_hosts_and_does_no_step_twice(start, client, job, tmp_path):
    log = tmp_path / "steps"
    log.touch()

    def launch(host):
        flags = ["--job", job, "--workers", 2, "--restart", "--name", f"host-{host}", "--endpoint", f"127.0.0.{host}"]
        return start("ballast-run", *flags, "--", sys.executable, Path(__file__).with_name("lightning_worker.py"))

    def steps():
        return [[float(field) for field in line.split()] for line in log.read_text().split("\n")[:-1]]

    def train(generation, count):
        until(lambda: sum(row[0] == generation for row in steps()) >= count, lambda: first.output)

    first, second = launch(2), launch(3)
    train(1, 9)
    second.process.terminate()
    second.exits(128 + signal.SIGTERM)
    second = launch(3)
    train(2, 9)
    (tmp_path / "finish").touch()

    assert "the program will save and stop at step" in first.exits(0)
    second.exits(0)
    _, numbers, rates = zip(*steps(), strict=True)
    assert numbers == tuple(range(len(numbers)))
    assert rates == pytest.approx([number * 1e-6 for number in numbers])
    assert client.call("GET", f"/jobs/{job}/roster")["outcome"] == "SUCCEEDED"


@pytest.mark.parametrize(
    ("node", "env", "on_cpu"),
    [
        ("null", {}, True),
        ("null", {"WORLD_SIZE": "1"}, False),
        ("nvidiactl", {}, False),
        ("nvidiactl", {"CUDA_VISIBLE_DEVICES": ""}, True),
        ("accel0", {"CUDA_VISIBLE_DEVICES": ""}, False),
        ("neuron0", {}, False),
    ],
)
def test_accelerate_is_sent_to_the_cpu_only_where_there_is_nothing_else(tmp_path, node, env, on_cpu):
    (tmp_path / node).touch()
    variables = _device_variables({"LOCAL_RANK": "0", "WORLD_SIZE": "2", **env}, tmp_path)
    assert ("ACCELERATE_USE_CPU" in variables) == on_cpu
