"""A Ray cluster of one node, started as an operator would: before the engine, and without Ballast's variables."""

import contextlib
import os
import secrets
import signal
import subprocess
import sys
import tempfile

from conftest import free_port
from processes import until

from engines.serving import ENVIRONMENT, RANKS, TESTS, import_path


@contextlib.contextmanager
def ray_cluster(site, folder):
    """Yields the variables that lead vLLM to it. Its devices are only a number."""
    stand_ins = folder / "stand_ins-0.dist-info"
    stand_ins.mkdir()
    (stand_ins / "METADATA").write_text("Name: stand_ins\nVersion: 0\n")
    (stand_ins / "entry_points.txt").write_text("[vllm.general_plugins]\nstand_ins = engines.vllm_on_cpu:stand_in\n")
    # Without this file Ray asks the clouds' metadata addresses where it runs, even with its usage statistics off.
    (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    path = os.pathsep.join(map(str, [site, TESTS, folder, *import_path("vllm")]))
    # The second keeps Ray on the loopback address.
    own = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    own |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    env = ENVIRONMENT | own | {"PYTHONPATH": path, "HOME": str(folder), "PATH": os.environ["PATH"]}
    port, log = free_port(), folder / "ray.log"
    # The path of a socket must be short.
    with tempfile.TemporaryDirectory() as sockets, log.open("w") as out:
        arguments = f"""start --head --block --node-ip-address 127.0.0.1 --port {port} --temp-dir {sockets}
            --num-cpus 4 --resources {{"NPU":{RANKS}}} --object-store-memory 100000000 --include-dashboard false"""
        command = [sys.executable, "-m", "ray.scripts.scripts", *arguments.split()]
        head = subprocess.Popen(command, env=env, cwd=folder, stdout=out, stderr=out, start_new_session=True)
        try:
            until(lambda: head.poll() is not None or "Ray runtime started" in log.read_text(), log.read_text)
            assert head.poll() is None, log.read_text()
            yield own | {"RAY_ADDRESS": f"127.0.0.1:{port}", "PYTHONPATH": path}
        finally:
            # Gently first, as its workers are in process groups of their own.
            head.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                head.wait(60)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(head.pid, signal.SIGKILL)
            head.wait()
