"""How the plug-ins time steps, sample routing, count picks and find nodes, on a device that the test controls."""

import contextlib
import logging
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
from engines.serving import ENVIRONMENT, engines_folder, import_path
from torch._subclasses import FakeTensorMode

from ballast_client._plugin import ranks, sampling, timing
from ballast_client._plugin.loads import loads_of
from ballast_client._plugin.meter import Batch, Meter

CPU = torch.device("cpu")


@pytest.fixture
def device(monkeypatch):
    """Work is queued at `queued` and done up to `done`, in milliseconds. Its events cannot be waited for."""
    device = SimpleNamespace(queued=0, done=0)

    def recorded_event(_):
        at = device.queued

        def elapsed_time(later):
            assert later.query()
            return later.at - at

        return SimpleNamespace(at=at, query=lambda: at <= device.done, elapsed_time=elapsed_time)

    monkeypatch.setattr(timing, "recorded_event", recorded_event)
    monkeypatch.setattr(sampling, "recorded_event", recorded_event)
    return device


@pytest.fixture
def meter():
    meter = Meter(CPU, logging.getLogger("plugin"))
    meter.leads = True
    return meter


@contextlib.contextmanager
def step(meter, batch):
    meter.begin_step()
    meter.note_batch(lambda: batch)
    yield
    meter.end_step()


def test_steps_and_stalls_are_reported_once_the_device_has_done_them(device, meter):
    for phase, tokens, milliseconds in [
        ("DECODE", 250, 10),
        ("DECODE", 0, 5),
        ("DECODE", 270, 30),
        ("PREFILL", 256, 50),
    ]:
        with step(meter, Batch(phase, tokens, tokens)):
            device.queued += milliseconds
    with meter.stall():
        device.queued += 500

    device.done = 60
    decode = {"phase": "DECODE", "tokens": 256, "steps": 2, "seconds": 0.04}
    assert meter.take().timing == {"timing": [decode], "stallSeconds": 0}
    device.done = device.queued
    prefill = {"phase": "PREFILL", "tokens": 256, "steps": 1, "seconds": 0.05}
    assert meter.take().timing == {"timing": [prefill], "stallSeconds": 0.5}


def test_a_device_that_cannot_time_does_not_stop_the_engine(meter, monkeypatch, caplog):
    monkeypatch.setattr(timing, "recorded_event", None)
    for _ in range(2):
        with step(meter, Batch("DECODE", 1, 1)):
            pass
    assert meter.take().timing == {}
    assert caplog.text.count("Traceback") == 1


def test_the_hook_for_routing_reads_no_value_and_keeps_its_buffer():
    """A fake tensor has no values, so what would make a device wait raises."""
    with FakeTensorMode():
        sampler = sampling.Sampler(layers=2, picks=2, device=CPU)
        buffer = sampler._step
        for tokens in 0, 1, 1000:
            sampler.capture(1, torch.empty(tokens, 3, dtype=torch.int32))
    assert sampler._step is buffer


def test_a_sample_has_real_tokens_of_steps_far_apart_and_waits_for_its_copy(device, meter):
    sampler = sampling.Sampler(layers=1, picks=2, device=CPU)
    meter.install_sampler(lambda: sampler)
    for number in range(1, 15):
        with step(meter, Batch("DECODE", 8, own_tokens=1)):
            sampler.capture(0, torch.tensor([[number, 0, 99], [98, 98, 99]]))
            device.queued += 1
    assert meter.take().routing is None
    device.done = device.queued
    assert meter.take().routing.tolist() == [[[7, 0]], [[14, 0]]]
    assert meter.take().routing is None


@pytest.mark.parametrize(("counted", "picks"), [([8, 4], [2, 1]), ([8, 5], [8, 5])])
def test_counts_are_divided_only_if_all_ranks_can_have_counted_them(counted, picks):
    assert loads_of(torch.tensor([counted]), None, None, ranks=4, times_counted=4).counts.tolist() == [picks]


@pytest.mark.parametrize(("hosts", "in_use", "nodes"), [("aabb", 4, 2), ("aabb", 2, 1), ("abcd", 4, 4), ("aaab", 4, 1)])
def test_nodes_are_the_hosts_of_the_ranks_that_hold_experts(monkeypatch, hosts, in_use, nodes):
    store = torch.distributed.HashStore()
    group = SimpleNamespace(get_group_store=lambda: store)
    for rank, host in enumerate(hosts):
        monkeypatch.setattr(ranks.socket, "gethostname", host.lower)
        last = ranks.Ranks(group, rank, range(len(hosts)))
        last.announce()
    roll_call = ranks.RollCall(logging.getLogger("plugin"))
    assert roll_call.is_complete(last)
    assert roll_call.nodes(in_use) == nodes


@pytest.mark.skipif(not engines_folder(), reason="BALLAST_TEST_ENGINES names no folder of engines")
def test_vllm_passes_the_variables_to_the_ranks_that_ray_starts(installed):
    script = """
from vllm.plugins import load_general_plugins
from vllm.ray.ray_env import get_env_vars_to_copy
load_general_plugins()
assert {"BALLAST_JOB", "BALLAST_URL", "OWN_VARIABLE"} <= get_env_vars_to_copy()
"""
    env = {"BALLAST_JOB": "serving", "BALLAST_URL": "nowhere", "OWN_VARIABLE": "1"}
    env |= {"VLLM_RAY_EXTRA_ENV_VAR_PREFIXES_TO_COPY": "OWN_"}
    path = os.pathsep.join([installed["PYTHONPATH"], *import_path("vllm")])
    subprocess.run([sys.executable, "-c", script], env=ENVIRONMENT | env | {"PYTHONPATH": path}, check=True)
