"""Real processes are bound through a real server. A script stands in for npu-smi, and its output is made up."""

import argparse
import contextlib
import json
import os
import re
import subprocess
import sys

import pytest
import urllib3

from ballast_client import BallastError, Client, binding

CPUS = sorted(os.sched_getaffinity(0))
pytestmark = pytest.mark.skipif(len(CPUS) < 2, reason="binding shows only with two CPUs")

TOPOLOGY = f"      NPU3  NPU5  CPU Affinity\nNPU3  X  HCCS  {CPUS[-1]}\nNPU5  HCCS  X  {CPUS[0]}"
SHOW_MASK = "import os; print(sorted(os.sched_getaffinity(0)))"

# Binds itself with a second thread running, on a sysfs that makes each CPU a core whatever this host has.
LAUNCHER = """
import argparse, os, pathlib, subprocess, sys, threading, time
from ballast_client import Client, binding
binding._SYSFS = pathlib.Path(os.environ["SYSFS"])
parser = argparse.ArgumentParser()
binding.add_arguments(parser)
thread = threading.Thread(target=time.sleep, args=(60,), daemon=True)
thread.start()
args, command = parser.parse_known_args()
binding.bind_before_start(Client(), args, os.environ)
assert os.sched_getaffinity(thread.native_id) == os.sched_getaffinity(0)
subprocess.run([sys.executable, "-c", *command], check=True)
"""


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"{text}\n")
    return file


def stand_in(folder, script):
    write(folder / "bin" / "npu-smi", f"#!/bin/sh\n{script}").chmod(0o755)


@pytest.fixture
def node(tmp_path, server, installed):
    """The environment of a process on a node with cards 3 and 5."""
    stand_in(tmp_path, f"""[ "$*" = "info -t topo" ] && echo "{TOPOLOGY}" || echo "not supported" """)
    write(tmp_path / "sys/devices/system/node/node0/cpulist", ",".join(map(str, CPUS)))
    env = {name: value for name, value in installed.items() if name not in binding._DEVICE_VARIABLES}
    return {**env, "PATH": f"{tmp_path}/bin:{env['PATH']}", "BALLAST_URL": server.url, "SYSFS": f"{tmp_path}/sys"}


def launch(env, *arguments, program=SHOW_MASK):
    command = [sys.executable, "-c", LAUNCHER, *arguments, program]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)


def test_the_rank_is_bound_and_operators_see_it(node, client, job):
    done = launch({**node, "LOCAL_RANK": "0"}, "--bind", "--bind-host", job)

    assert json.loads(done.stdout) == [CPUS[-1]], done.stderr
    host = client.call("GET", f"/hosts/{job}")
    assert [device["id"] for device in host["devices"]] == [3, 5]
    assert [(each["devices"], each["cpus"]) for each in host["bindings"]] == [([3], str(CPUS[-1]))]


def test_two_containers_on_one_host_are_both_seen_until_they_end(node, client, job, tmp_path):
    """Each has real pid and host name namespaces, so each is pid 1. Each sees one card, and calls it device 0."""
    unshare = ["unshare", "--map-root-user", "--pid", "--uts", "--fork", "--kill-child", "--mount-proc"]
    if subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("this host forbids namespaces")
    cards = {"north": ("0000:17:00.0", CPUS[0]), "south": ("0000:65:00.0", CPUS[-1])}
    for numa_node, (bus, cpu) in enumerate(cards.values()):
        write(tmp_path / f"sys/devices/system/node/node{numa_node}/cpulist", cpu)
        for name, text in {"vendor": "0x10de", "device": "0x2330", "numa_node": numa_node}.items():
            write(tmp_path / "sys/bus/pci/devices" / bus / name, text)
    (tmp_path / "bin/npu-smi").unlink()
    listing = 'case "$1" in --query-gpu=*) printf "index, pci.bus_id\\n0, $BUS\\n" ;; esac'
    write(tmp_path / "bin/nvidia-smi", f"#!/bin/sh\n{listing}").chmod(0o755)
    script = write(tmp_path / "rank.py", f"import socket, os; socket.sethostname(os.environ['POD'])\n{LAUNCHER}")
    command = [*unshare, sys.executable, script, "--bind", "--bind-host", job, f"{SHOW_MASK}; input()"]

    def bindings():
        listed = client.call("GET", f"/hosts/{job}")["bindings"]
        return {each["container"]: (each["pid"], each["buses"], each["cpus"], each["ended"]) for each in listed}

    with contextlib.ExitStack() as running:
        containers = {}
        for pod, (bus, cpu) in cards.items():
            env = {**node, "POD": pod, "BUS": bus, "PYTHONUNBUFFERED": "1"}
            started = subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            containers[pod] = running.enter_context(started)
            assert json.loads(started.stdout.readline()) == [cpu]

        assert bindings() == {pod: (1, [bus], str(cpu), False) for pod, (bus, cpu) in cards.items()}
        page = urllib3.request("GET", f"{client.url}/console/hosts", timeout=60).data.decode().split(f">{job}<")[1]
        page = page.split("</section>")[0]
        assert re.findall(r'title="CPU (\d+): device 0, bound"', page) == [str(CPUS[0]), str(CPUS[-1])]
        assert re.findall(r"rank.py, pid 1 in container (\w+)", page) == ["south", "north"]

        containers["north"].communicate("\n")
        assert {pod: ended for pod, (*_, ended) in bindings().items()} == {"north": True, "south": False}
        containers["south"].communicate("\n")


def test_a_named_device_outranks_the_rank(node):
    assert json.loads(launch({**node, "LOCAL_RANK": "0"}, "--bind", "--bind-device", "5").stdout) == [CPUS[0]]
    assert "there is no device 0" in launch(node, "--bind", "--bind-device", "0").stderr


def test_amd_gpus_are_counted_in_the_drivers_order(node, tmp_path):
    (tmp_path / "bin/npu-smi").unlink()
    listing = "GPU: 0\n    BDF: 0000:23:00.0\nGPU: 1\n    BDF: 0000:a3:00.0"
    write(tmp_path / "bin/amd-smi", f"#!/bin/sh\necho '{listing}'").chmod(0o755)
    for driver_node, bus in ((3, 0x23), (2, 0xA3)):
        properties = f"simd_count 416\nlocation_id {bus << 8}"
        write(tmp_path / f"sys/class/kfd/kfd/topology/nodes/{driver_node}/properties", properties)

    done = launch({**node, "LOCAL_RANK": "0"}, "--bind")

    assert json.loads(done.stdout) == CPUS[(len(CPUS) + 1) // 2 :], done.stderr


def test_best_effort_runs_the_program_on_a_host_without_devices(node, tmp_path):
    stand_in(tmp_path, "echo 'no devices found'")

    done = launch(node, "--bind", "--bind-best-effort")

    assert json.loads(done.stdout) == CPUS
    assert "going on without binding: " in done.stderr
    assert launch(node, "--bind").returncode == 1


def test_memory_follows_on_request(node):
    if subprocess.run(["numactl", "--membind=0", "true"]).returncode:
        pytest.skip("this host forbids memory policies")
    show_policy = "import os; os.execvp('numactl', ['numactl', '--show'])"

    assert "policy: bind" in launch(node, "--bind", "--bind-memory", "strict", program=show_policy).stdout
    assert "policy: default" in launch(node, "--bind", program=show_policy).stdout


def test_a_refused_memory_policy_steps_down_and_says_so(monkeypatch, caplog):
    monkeypatch.setattr(binding, "_set_mempolicy", lambda policy, nodes: "no" if len(nodes) > 1 else None)

    assert binding._set_memory_policy("strict", [2, 3]) == "preferred on node 2"
    assert "strict memory was asked for" in caplog.text


def test_a_hung_or_missing_tool_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}/bin")
    with pytest.raises(BallastError, match="no devices were found"):
        binding._tool_outputs(1)
    stand_in(tmp_path, "/bin/sleep 60")
    with pytest.raises(BallastError, match="'npu-smi info -m' did not answer"):
        binding._tool_outputs(0.2)


def test_without_the_flag_nothing_happens_and_its_companions_are_refused():
    parser = argparse.ArgumentParser()
    binding.add_arguments(parser)
    unused = Client(patience=0)
    unused.call = pytest.fail

    binding.bind_before_start(unused, parser.parse_args([]), {})
    with pytest.raises(BallastError, match="without --bind"):
        binding.bind_before_start(unused, parser.parse_args(["--bind-device", "0"]), {})


def test_the_layout_is_read_from_sysfs(tmp_path):
    files = {
        "devices/system/cpu/online": "0-1",
        "devices/system/node/node0/cpulist": "0-1",
        "devices/system/node/node12/cpulist": "",
        **{f"devices/system/cpu/cpu{cpu}/topology/thread_siblings_list": "0-1" for cpu in (0, 1)},
        **{f"devices/system/cpu/cpu{cpu}/topology/core_siblings_list": "0-1" for cpu in (0, 1)},
        "bus/pci/devices/0000:c1:00.0/vendor": "0x19e5",
        "bus/pci/devices/0000:c1:00.0/device": "0xd802",
        "class/kfd/kfd/topology/nodes/0/properties": "simd_count 0\nlocation_id 0",
        "class/kfd/kfd/topology/nodes/2/properties": "simd_count 416\nlocation_id 41737\ndomain 1\nunique_id 255",
    }
    for name, text in files.items():
        write(tmp_path / name, text)

    layout = binding._layout(tmp_path)

    assert {node["id"]: node["cpus"] for node in layout.pop("nodes")} == {0: "0-1", 12: ""}
    assert layout == {
        "online": "0-1",
        "sockets": ["0-1"],
        "cores": ["0-1"],
        "pci": [{"address": "0000:c1:00.0", "model": "0x19e5:0xd802", "node": -1}],
        "driverNodes": [{"id": 2, "address": "0001:a3:01.1", "uuid": "GPU-00000000000000ff"}],
    }
