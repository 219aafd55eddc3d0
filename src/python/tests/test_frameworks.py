"""Unmodified Lightning, Accelerate and Hugging Face's Trainer under ballast-run. Two addresses stand for two hosts."""

import json
import re
import sys
from pathlib import Path

import pytest
from processes import start_fixture  # noqa: F401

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
