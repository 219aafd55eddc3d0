"""Starts a whole engine on two ranks, and asks it over HTTP."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import urllib3
from conftest import free_port
from processes import until

TESTS = Path(__file__).resolve().parents[1]
RANKS, EXPERTS, SLOTS, PICKS = 2, 16, 20, 2
# The steps of a cycle. One round of prompts takes six.
CYCLE_STEPS = 6
ENVIRONMENT = {
    "CUDA_VISIBLE_DEVICES": "",
    "DO_NOT_TRACK": "1",
    "GLOO_SOCKET_IFNAME": "lo",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "OMP_NUM_THREADS": "1",
    "PYTHONUNBUFFERED": "1",
    "SGLANG_CPU_OMP_THREADS_BIND": "0|1",
    "SGLANG_HOST_IP": "127.0.0.1",
    "SGLANG_USE_CPU_ENGINE": "1",
    "TORCHDYNAMO_DISABLE": "1",
    "TRITON_INTERPRET": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "VLLM_HOST_IP": "127.0.0.1",
    "VLLM_MLA_DISABLE": "1",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_TARGET_DEVICE": "cpu",
}


def engines_folder():
    """As `.ci/install-tools` leaves it, or None."""
    folder = os.environ.get("BALLAST_TEST_ENGINES")
    return Path(folder) if folder and Path(folder, "dependencies").is_dir() else None


def import_path(*engines):
    return [str(engines_folder() / name) for name in (*engines, "dependencies")]


class WholeEngine:
    """`site` is where the package is installed."""

    package: str

    def __init__(self, model, site, folder, env, arguments):
        self.expected = json.loads((model / "expected.json").read_text())
        self._folder, self._log, self._port = folder, folder / "engine.log", free_port()
        (folder / "exchanges").touch()
        self._http = urllib3.PoolManager(retries=False, timeout=300)
        path = os.pathsep.join([str(site), str(TESTS), *import_path(self.package)])
        own = {"PYTHONPATH": path, "HOME": str(folder), "PATH": os.environ["PATH"]}
        command = [sys.executable, "-m", f"engines.{self.package}_on_cpu", *arguments.split()]
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [*command, "--host", "127.0.0.1", "--port", str(self._port), "--dtype", "float32"],
                env=ENVIRONMENT | own | env,
                cwd=folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def __enter__(self):
        try:
            until(self._is_up, lambda: f"it did not start:\n{self.log[-5000:]}", seconds=900)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def is_right(self, **options):
        """Asks all prompts once, and compares the tokens with transformers'."""
        prompts, answers = self.expected["prompts"], self.expected["answers"]
        return self._complete(prompts, len(answers[0]), **options) == answers

    def serve_until(self, condition, **options):
        """Every answer must be right, up to the first one after the condition holds."""

        def serve():
            reached = condition()
            assert self.is_right(**options), f"a wrong token:\n{self.log[-5000:]}"
            return reached

        return until(serve, lambda: f"it never came to that:\n{self.log[-5000:]}", seconds=1200)

    def exchanges(self):
        """How often each rank has been through the exchange of a layer's weights."""
        return (self._folder / "exchanges").stat().st_size / RANKS

    def make_exchange(self, how):
        """`quick`, or `slow` as between devices, or `broken`, which leaves it out while the maps still change."""
        (self._folder / "slow").unlink(missing_ok=True)
        (self._folder / how).touch()

    def _is_up(self):
        assert self._process.poll() is None, f"it ended:\n{self.log[-8000:]}"
        with contextlib.suppress(urllib3.exceptions.HTTPError):
            return self._http.request("GET", f"http://127.0.0.1:{self._port}/v1/models").status == 200

    def _post(self, path, body, headers=None):
        reply = self._http.request("POST", f"http://127.0.0.1:{self._port}{path}", json=body, headers=headers)
        assert reply.status == 200, f"{reply.data}\n{self.log[-5000:]}"
        return reply.json()


class Vllm(WholeEngine):
    package = "vllm"

    def __init__(self, model, site, folder, env, parallelism, use_async):
        arguments = f"""serve {model} {parallelism} --enable-expert-parallel --enable-eplb
            --eplb-config.window_size {CYCLE_STEPS} --eplb-config.step_interval {CYCLE_STEPS}
            --eplb-config.num_redundant_experts {SLOTS - EXPERTS} --eplb-config.use_async {str(use_async).lower()}
            --served-model-name tiny --skip-tokenizer-init --max-model-len 64 --max-num-seqs 4
            --max-num-batched-tokens 256 --kv-cache-memory-bytes 10000000 --no-enable-prefix-caching --enforce-eager
            --compilation-config {{"custom_ops":["none"]}} --kernel-config.enable_jit_warmup false"""
        super().__init__(model, site, folder, env, arguments)

    def _complete(self, prompts, length, rank=None):
        body = {"prompt": prompts, "max_tokens": length, "temperature": 0, "ignore_eos": True, "return_token_ids": True}
        reply = self._post("/v1/completions", body, None if rank is None else {"X-data-parallel-rank": str(rank)})
        return [choice["token_ids"] for choice in reply["choices"]]


class Sglang(WholeEngine):
    package = "sglang"

    def __init__(self, model, site, folder, env, more=""):
        arguments = f"""--model-path {model} --tp-size {RANKS} --ep-size {RANKS} --enable-eplb {more}
            --eplb-rebalance-num-iterations {CYCLE_STEPS} --ep-num-redundant-experts {SLOTS - EXPERTS}
            --served-model-name tiny --skip-tokenizer-init --context-length 64 --max-running-requests 4
            --max-total-tokens 1024 --mem-fraction-static 0.9 --disable-radix-cache --skip-server-warmup
            --device cpu --attention-backend torch_native --disable-overlap-schedule --sleep-on-idle"""
        super().__init__(model, site, folder, env, arguments)

    def _complete(self, prompts, length):
        sampling = {"max_new_tokens": length, "temperature": 0, "ignore_eos": True}
        replies = self._post("/generate", {"input_ids": prompts, "sampling_params": sampling})
        return [reply["output_ids"] for reply in replies]
