"""The environments in which ballast-run starts a member's processes."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path

from ballast_client.client import BallastError
from ballast_client.roster import Assignment

_NVIDIA_NODE, _ASCEND_NODE = "nvidiactl", "davinci_manager"
_ACCELERATOR_NODES = (_NVIDIA_NODE, "dxg", "kfd", "xpuctrl", _ASCEND_NODE)
# Those that torch can train on too: Intel's and Google's, Neuron, Cambricon's and Moore Threads'.
_OTHER_ACCELERATOR_NODES = ("dri/renderD*", "accel*", "hl[0-9]*", "vfio/[0-9]*", "neuron*", "cambricon*", "mtgpu*")
# Paddle reads the flag for the kind of device that it was built for, and ignores the others.
_DEVICE_FLAGS = {
    "FLAGS_selected_gpus": "CUDA_VISIBLE_DEVICES",
    "FLAGS_selected_xpus": "XPU_VISIBLE_DEVICES",
    "FLAGS_selected_npus": "ASCEND_RT_VISIBLE_DEVICES",
}
_WORKER_LIST = "PADDLE_TRAINER_ENDPOINTS"
# Linux starts no program that has a variable of 128 KiB.
_LONGEST_VARIABLE = 128 * 1024 - 64


def is_collective(assignment: Assignment) -> bool:
    return "PADDLE_GLOBAL_RANK" in assignment.env


def environments(
    inherited: Mapping[str, str], assignment: Assignment, processes: int, folder: Path, devices: Path = Path("/dev")
) -> list[dict[str, str]]:
    """One for each process. `folder` takes the files that they name."""
    if processes > 1 and not is_collective(assignment):
        raise BallastError("--nproc-per-node is for collective jobs, and this roster is in PS mode")
    envs = []
    for process in range(processes):
        env = {**inherited, **assignment.env}
        # Paddle's Gloo client can carry a token only in its path.
        if "SYS_JOB_ID" in assignment.env and env.get("BALLAST_TOKEN", "").startswith("bal_"):
            env["SYS_JOB_ID"] = f"{env['BALLAST_TOKEN']}/{env['SYS_JOB_ID']}"
        if processes > 1:
            env |= _ranks(assignment, processes, process)
            env["BALLAST_PROGRESS_FILE"] += f"-{process}"
        if is_collective(assignment):
            env = _device_variables(env, devices) | env
        env.setdefault("TORCHELASTIC_ERROR_FILE", str(error_file(folder, process)))
        if len(env[_WORKER_LIST]) > _LONGEST_VARIABLE:
            backup = folder / "env.json"
            backup.write_text(json.dumps({_WORKER_LIST: env.pop(_WORKER_LIST)}))
            env["PADDLE_BACKUP_ENV_PATH"] = str(backup)
        envs.append(env)
    return envs


def error_file(folder: Path, process: int) -> Path:
    return folder / f"error-{process}.json"


def _ranks(assignment: Assignment, processes: int, process: int) -> dict[str, str]:
    """Paddle wants an endpoint for each process, but only names it by that: they meet at the master's store."""
    endpoints = [
        f"{host}:{(int(port) + offset - 1) % 65535 + 1}"
        for host, _, port in (endpoint.rpartition(":") for endpoint in assignment.worker_endpoints)
        for offset in range(processes)
    ]
    rank = assignment.index * processes + process
    values = {
        ("RANK", "PADDLE_TRAINER_ID", "PADDLE_GLOBAL_RANK"): rank,
        ("WORLD_SIZE", "PADDLE_TRAINERS_NUM", "PADDLE_GLOBAL_SIZE"): len(endpoints),
        ("LOCAL_RANK", "PADDLE_RANK_IN_NODE", "PADDLE_LOCAL_RANK"): int(assignment.env["LOCAL_RANK"]) * processes
        + process,
        ("LOCAL_WORLD_SIZE", "PADDLE_LOCAL_SIZE"): int(assignment.env["LOCAL_WORLD_SIZE"]) * processes,
        ("PADDLE_CURRENT_ENDPOINT",): endpoints[rank],
        (_WORKER_LIST,): ",".join(endpoints),
    }
    return {name: str(value) for names, value in values.items() for name in names}


def _device_variables(env: Mapping[str, str], devices: Path) -> dict[str, str]:
    variables = {}
    for flag, name in _DEVICE_FLAGS.items():
        # An XPU build also goes by CUDA's variable.
        visible = env.get(name, env.get("CUDA_VISIBLE_DEVICES") if "XPU" in name else None)
        variables[flag] = "0" if visible and "," not in visible else env["LOCAL_RANK"]
    if (devices / _ASCEND_NODE).exists() and env.get("ASCEND_RT_VISIBLE_DEVICES") != "":
        if env.get("PADDLE_DISTRI_BACKEND", "xccl") == "xccl":
            variables |= {"PADDLE_DISTRI_BACKEND": "xccl", "PADDLE_XCCL_BACKEND": "npu"}
    elif any(env.get(visible) == "" for visible in _DEVICE_FLAGS.values()) or not any(
        (devices / node).exists() for node in _ACCELERATOR_NODES
    ):
        # Left to choose by itself, Paddle on CPU makes no process group, and the first all-reduce fails.
        variables["PADDLE_DISTRI_BACKEND"] = "gloo"
    if env.get("WORLD_SIZE", "1") != "1" and _has_only_cpus(env, devices):
        # Nor do Accelerate and Hugging Face's Trainer, and each rank would train a model of its own.
        variables["ACCELERATE_USE_CPU"] = "true"
    return variables


def _has_only_cpus(env: Mapping[str, str], devices: Path) -> bool:
    if env.get("CUDA_VISIBLE_DEVICES") == "" and (devices / _NVIDIA_NODE).exists():
        return True
    patterns = _ACCELERATOR_NODES + _OTHER_ACCELERATOR_NODES
    return sys.platform == "linux" and not any(node for pattern in patterns for node in devices.glob(pattern))
