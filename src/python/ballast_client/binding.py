"""Binds this process to its devices' cores. It only gathers facts and applies the answer: the server decides."""

import argparse
import atexit
import contextlib
import ctypes
import logging
import os
import platform
import re
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ballast_client.client import BallastError, Client

log = logging.getLogger("ballast_client")

_QUERIES = {
    "npu-smi": ["info -m", "info", "info -t topo"],
    "nvidia-smi": ["--query-gpu=index,name,uuid,pci.bus_id --format=csv", "topo -m"],
    "rocm-smi": ["--showbus", "--showtopo", "--showproductname"],
    "amd-smi": ["list", "list -e"],
}
_DEVICE_VARIABLES = (
    "LOCAL_RANK",
    "ASCEND_RT_VISIBLE_DEVICES",
    "CUDA_DEVICE_ORDER",
    "CUDA_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
)
_BEST_EFFORT_PATIENCE = 10.0
_HOST_PID_NAMESPACE = 4026531836  # The kernel's fixed number for the one that it boots with.
_SYSFS = Path("/sys")
_SET_MEMPOLICY = {"x86_64": 238, "aarch64": 237}
_MPOL_PREFERRED, _MPOL_BIND, _MPOL_PREFERRED_MANY = 1, 2, 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds --bind and its companions."""
    group = parser.add_argument_group("CPU binding")
    group.add_argument("--bind", action="store_true", help="run the program on the cores of its device")
    group.add_argument(
        "--bind-device",
        type=_device_ids,
        default=[],
        metavar="N[,N]",
        help="the device's id (default: the device of LOCAL_RANK, or else all visible devices)",
    )
    group.add_argument(
        "--bind-mode",
        choices=["exclusive", "shared"],
        help="a slice of its own (default), or all of the device's local cores",
    )
    group.add_argument(
        "--bind-memory", choices=["preferred", "strict"], help="also take memory from those cores' NUMA nodes"
    )
    group.add_argument("--bind-host", metavar="NAME", help="this host's name in Ballast (default: its host name)")
    group.add_argument(
        "--bind-timeout", type=float, metavar="SECONDS", help="how long a vendor's tool may take (default: 30)"
    )
    group.add_argument(
        "--bind-best-effort",
        action="store_true",
        help="run the program unbound if there is no device, or Ballast does not answer",
    )


def bind_before_start(client: Client, args: argparse.Namespace, env: Mapping[str, str]) -> None:
    """Under --bind, binds this process, so that a program started from this thread with `env` inherits the binding."""
    if not args.bind:
        companions = (args.bind_device, args.bind_mode, args.bind_memory, args.bind_host, args.bind_timeout)
        if any(companions) or args.bind_best_effort:
            raise BallastError("the --bind-... options have no effect without --bind; add it")
        return
    try:
        bind(
            client,
            devices=args.bind_device,
            mode=args.bind_mode or "exclusive",
            memory=args.bind_memory,
            host=args.bind_host,
            job=getattr(args, "job", None),
            command=getattr(args, "command", None),
            env=env,
            timeout=args.bind_timeout or 30.0,
            patience=min(client.patience, _BEST_EFFORT_PATIENCE) if args.bind_best_effort else None,
        )
    except BallastError as error:
        if not args.bind_best_effort:
            raise
        log.warning("going on without binding: %s", error)


def bind(
    client: Client,
    *,
    devices: Sequence[int] = (),
    mode: str = "exclusive",
    memory: str | None = None,
    host: str | None = None,
    job: str | None = None,
    command: Sequence[str] | None = None,
    env: Mapping[str, str] = os.environ,
    timeout: float = 30.0,
    patience: float | None = None,
) -> set[int]:
    """Binds every thread of this process to the cores that the server allots, and returns those CPUs."""
    if not hasattr(os, "sched_setaffinity"):
        raise BallastError("CPU binding needs Linux")
    host = host or socket.gethostname()
    path = "/hosts/" + quote(host, safe="")
    facts = {
        "outputs": _tool_outputs(timeout),
        "layout": _layout(_SYSFS),
        "mode": mode,
        "allowed": _cpu_list(os.sched_getaffinity(0)),
        "process": {"devices": list(devices), "env": {name: env[name] for name in _DEVICE_VARIABLES if name in env}},
    }
    answer = client.call("PUT", path, facts, patience=patience)
    for note in answer["notes"]:
        log.warning("%s", note)
    grant = answer["grant"]
    cpus = _set_mask(_cpu_set(grant["cpus"]))
    report = {"pid": os.getpid(), "job": job, "devices": grant["devices"], "cpus": _cpu_list(cpus)}
    # In a job the launcher stays as its command's parent, so the pid is its own.
    report["program"] = ("ballast-run " if command and job else "") + _program_name(command or sys.argv)
    report["buses"] = [each["bus"] for each in answer["devices"] if each["id"] in grant["devices"] and each.get("bus")]
    if memory:
        report["memory"] = _set_memory_policy(memory, grant["nodes"])
    log.info("bound to CPUs %s for device %s", grant["cpus"], ",".join(map(str, grant["devices"])))
    try:
        # Containers on one host repeat each other's pids, but not each other's namespaces.
        namespace = os.stat("/proc/self/ns/pid").st_ino
        if namespace != _HOST_PID_NAMESPACE:
            report["container"] = str(namespace) if socket.gethostname() == host else socket.gethostname()
        path += f"/bindings/{namespace}-{os.getpid()}"
        client.call("PUT", path, report, patience=min(client.patience, 10))
        atexit.unregister(_report_end)
        atexit.register(_report_end, client, path, report)
    except (BallastError, OSError) as error:
        log.warning("the binding holds, but was not recorded: %s", error)
    return cpus


def _program_name(command: Sequence[str]) -> str:
    """The program and its script. Other arguments may hold secrets."""
    words = [*command[:1], *(word for word in command[1:2] if word.endswith((".py", ".sh")))]
    return " ".join(Path(word).name for word in words)[-116:]


def _report_end(client: Client, path: str, report: dict[str, Any]) -> None:
    # A forked child inherits this hook.
    if report["pid"] == os.getpid():
        with contextlib.suppress(BallastError):
            client.call("PUT", path, {**report, "ended": True}, patience=0)


def _device_ids(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a list of device ids, such as 0 or 0,1") from None


def _tool_outputs(timeout: float) -> list[str]:
    tools = [tool for tool in _QUERIES if shutil.which(tool)]
    if not tools:
        raise BallastError(f"no devices were found: none of {', '.join(_QUERIES)} is on PATH")
    outputs: list[str] = []
    for tool in tools:
        # AMD's two tools list the same GPUs.
        if tool != "amd-smi" or not any("PCI Bus:" in output for output in outputs):
            outputs += [_run([tool, *query.split()], timeout) for query in _QUERIES[tool]]
    return outputs


def _run(command: list[str], timeout: float) -> str:
    """Not `subprocess.run`, which waits for ever on a tool that is stuck in its driver and cannot be killed."""
    try:
        tool = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, "LC_ALL": "C"},
            start_new_session=True,
        )
    except OSError as error:
        return f"cannot run {command[0]}: {error}"
    try:
        out, err = tool.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        with contextlib.suppress(OSError):
            os.killpg(tool.pid, signal.SIGKILL)
        raise BallastError(
            f"'{' '.join(command)}' did not answer within {timeout:g} s; check the driver, or raise --bind-timeout"
        ) from None
    return (out if out.strip() else err).decode(errors="replace").replace("\0", "")


def _layout(sysfs: Path) -> dict[str, Any]:
    system = sysfs / "devices" / "system"

    def distinct(name: str) -> list[str]:
        return sorted({_read(file) for file in system.glob(f"cpu/cpu[0-9]*/topology/{name}")} - {""})

    return {
        "online": _read(system / "cpu" / "online") or _cpu_list(os.sched_getaffinity(0)),
        "nodes": [
            {"id": int(node.name.removeprefix("node")), "cpus": _read(node / "cpulist")}
            for node in system.glob("node/node[0-9]*")
        ],
        "sockets": distinct("core_siblings_list"),
        "cores": distinct("thread_siblings_list"),
        "pci": [
            {
                "address": function.name,
                "model": f"{_read(function / 'vendor')}:{_read(function / 'device')}",
                "node": int(_read(function / "numa_node") or -1),
            }
            for function in sysfs.glob("bus/pci/devices/*")
        ],
        "driverNodes": _driver_nodes(sysfs),
    }


def _driver_nodes(sysfs: Path) -> list[dict[str, Any]]:
    """AMD's GPUs as its kernel driver lists them, which is the order in which its runtime counts them."""
    gpus = []
    for node in sysfs.glob("class/kfd/kfd/topology/nodes/[0-9]*"):
        facts = {name: int(value) for name, value in re.findall(r"(?m)^(\w+) (\d+)$", _read(node / "properties"))}
        if facts.get("simd_count"):
            place = facts.get("location_id", 0)
            address = f"{facts.get('domain', 0):04x}:{place >> 8 & 0xFF:02x}:{place >> 3 & 0x1F:02x}.{place & 7}"
            uuid = f"GPU-{facts['unique_id']:016x}" if facts.get("unique_id") else None
            gpus.append({"id": int(node.name), "address": address, "uuid": uuid})
    return gpus


def _read(file: Path) -> str:
    try:
        return file.read_text().strip()
    except OSError:
        return ""


def _cpu_list(cpus: Iterable[int]) -> str:
    return ",".join(map(str, sorted(cpus)))


def _cpu_set(text: str) -> set[int]:
    ranges = [part.split("-") for part in text.split(",")]
    return {cpu for bounds in ranges for cpu in range(int(bounds[0]), int(bounds[-1]) + 1)}


def _set_mask(cpus: set[int]) -> set[int]:
    done: set[str] = set()
    try:
        while fresh := set(os.listdir("/proc/self/task")) - done:
            for thread in fresh:
                with contextlib.suppress(ProcessLookupError):
                    os.sched_setaffinity(int(thread), cpus)
            done |= fresh
    except OSError as error:
        raise BallastError(f"cannot bind to CPUs {_cpu_list(cpus)}: {error}") from error
    granted = os.sched_getaffinity(0)
    if granted != cpus:
        raise BallastError(f"asked for CPUs {_cpu_list(cpus)}, but the kernel granted {_cpu_list(granted)}")
    return granted


def _set_memory_policy(wanted: str, nodes: list[int]) -> str:
    """Containers often forbid this, so it steps down from strict to preferred to nothing, and says where it ended."""
    steps = [("strict", _MPOL_BIND, nodes)] if wanted == "strict" else []
    steps += [("preferred", _MPOL_PREFERRED_MANY, nodes), ("preferred", _MPOL_PREFERRED, nodes[:1])]
    outcome = "not bound: the NUMA nodes are unknown"
    for name, policy, chosen in steps if nodes else []:
        refusal = _set_mempolicy(policy, chosen)
        outcome = f"not bound: {refusal}" if refusal else f"{name} on node {_cpu_list(chosen)}"
        if not refusal:
            break
    if not outcome.startswith(wanted):
        log.warning("%s memory was asked for, but memory is %s", wanted, outcome)
    return outcome


def _set_mempolicy(policy: int, nodes: list[int]) -> str | None:
    """Returns why the kernel refused, if it did. The C library has no wrapper for this call."""
    number = _SET_MEMPOLICY.get(platform.machine())
    if number is None:
        return f"set_mempolicy is not known on {platform.machine()}"
    mask = (ctypes.c_uint64 * (max(nodes) // 64 + 1))()
    for node in nodes:
        mask[node // 64] |= 1 << node % 64
    libc = ctypes.CDLL(None, use_errno=True)
    failed = libc.syscall(ctypes.c_long(number), ctypes.c_long(policy), mask, ctypes.c_ulong(64 * len(mask) + 1))
    return os.strerror(ctypes.get_errno()) if failed else None
