"""Importing this tells vLLM which kind of device to ask Ray for, as it knows none for a CPU."""

from vllm.platforms import current_platform
from vllm.v1.executor import ray_executor_v2


class Worker(ray_executor_v2.RayWorkerProc):
    """A worker needs the kind before it loads plug-ins. Its class being here makes it import this module."""


type(current_platform).ray_device_key, ray_executor_v2.RayWorkerProc = "NPU", Worker
