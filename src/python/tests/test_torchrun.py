"""The real torchrun against a real server."""

import contextlib
import re
import sys

from processes import start_fixture, until  # noqa: F401

from ballast_client import Refused

TRAIN = """
import os, time, torch, torch.distributed as dist

dist.init_process_group("gloo")
while True:
    total = torch.tensor([1, int(os.path.exists("finish"))])
    dist.all_reduce(total)
    print(f"rank {dist.get_rank()} counts {total[0]} as {os.getpid()}", flush=True)
    if total[1]:
        break
    time.sleep(0.3)
dist.destroy_process_group()
"""


def worker_of(node):
    return int(re.findall(r"as (\d+)\n", node.output)[-1])


def test_a_job_grows_outlives_ballast_loses_a_node_and_finishes(start, server, client, job, tmp_path):
    (tmp_path / "train.py").write_text(TRAIN)
    flags = ["--nnodes=1:2", "--max-restarts=1", "--rdzv-backend=ballast", f"--rdzv-endpoint=127.0.0.1:{server.port}"]
    flags += [f"--rdzv-id={job}", "--rdzv-conf=last_call_timeout=0,lease=8"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", *flags, "train.py"]
    first = start(*torchrun)
    first.says("rank 0 counts 1")
    second = start(*torchrun)
    first.says("rank 0 counts 2")
    second.says("rank 1 counts 2")

    workers = worker_of(first), worker_of(second)
    server.kill()
    try:
        first.says("a heartbeat failed")
    finally:
        server.start()
    steps = first.output.count("counts 2")
    until(lambda: first.output.count("counts 2") > steps + 3, lambda: first.output)
    assert (worker_of(first), worker_of(second)) == workers
    assert client.call("GET", f"/jobs/{job}/roster")["generation"] == 2

    # Rank 0 is the harder loss: it holds both stores. Its worker dies with it.
    first.process.kill()
    second.says("rank 0 counts 1")
    (tmp_path / "finish").touch()
    second.exits()
    status = client.call("GET", f"/jobs/{job}/roster")
    assert (status["state"], len(status["silent"])) == ("FINISHED", 1)


FAULTY = """
import os, time
from ballast_client import progress

def main():
    tries = len(os.listdir("tries"))
    open(f"tries/{tries}", "w").close()
    while not os.path.exists("go"):
        time.sleep(0.1)
    if tries == 0:
        raise RuntimeError("uncorrectable ECC error")
    for step in range(3):
        progress.report(step)
        time.sleep(0.5)
    time.sleep(600 if tries == 1 else 0)

main()
"""


def test_an_error_and_a_hang_reach_the_history_and_a_spare_exits_0(start, server, client, job, tmp_path):
    (tmp_path / "train.py").write_text(FAULTY)
    (tmp_path / "tries").mkdir()
    flags = ["--nnodes=1", "--max-restarts=1", "--rdzv-backend=ballast", f"--rdzv-endpoint=127.0.0.1:{server.port}"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", *flags, f"--rdzv-id={job}"]
    nodes = [start(*torchrun, "--rdzv-conf=hang_timeout=4", "train.py") for _ in "ab"]
    until(lambda: any("is a spare" in node.output for node in nodes), lambda: nodes[0].output)
    (tmp_path / "go").touch()
    for node in nodes:
        node.exits(0)

    last, hung, crashed = client.call("GET", f"/jobs/{job}/roster/generations")["items"]
    assert "uncorrectable ECC error" in crashed["failure"]["lastLines"]
    assert (hung["failure"]["cause"], "in main" in hung["failure"]["lastLines"]) == ("HANG", True)
    assert (last["failure"], client.call("GET", f"/jobs/{job}/roster")["outcome"]) == (None, "SUCCEEDED")


WATCHED = """
import time, torch, torch.distributed as dist
from ballast_client import progress

dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 2))
optimizer = torch.optim.SGD(model.parameters(), 0.1)
progress.watch(model)
for step in range(6):
    progress.report(step)
    loss = model(torch.ones(2)).sum()
    time.sleep(600 if step == 5 and dist.get_rank() == 1 else 0.3)
    loss.backward()
    optimizer.step()
"""


def test_without_the_hook_a_watched_model_tells_the_hung_rank_from_the_one_that_waits(
    start, server, client, job, tmp_path
):
    (tmp_path / "train.py").write_text(WATCHED)
    flags = ["--nnodes=2", "--rdzv-backend=ballast", f"--rdzv-endpoint=127.0.0.1:{server.port}", f"--rdzv-id={job}"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", *flags]
    for rank in 0, 1:
        start(*torchrun, f"--rdzv-conf=hang_timeout=8,name=node-{rank},rank={rank}", "train.py", BALLAST_HOOK="0")

    def hangs():
        with contextlib.suppress(Refused):
            incidents = client.call("GET", f"/jobs/{job}/roster/incidents")["items"]
            return [(each["member"], each["rank"]) for each in incidents if each["cause"] == "HANG"]

    assert until(hangs, "no hang was found") == [("node-1", 1)]
