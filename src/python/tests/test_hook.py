"""The start-up hook, in programs that know nothing of Ballast."""

import contextlib
import os
import subprocess
import sys

import pytest

from ballast_client.roster import Member
from ballast_client.roster._monitor import Monitor

TORCH = """
import glob, io, json, os, pickle, sys
import torch
assert not {"urllib3", "ballast_client"} & set(sys.modules)
import torch.distributed as dist, torch.distributed.checkpoint as dcp

def report():
    sys.modules["ballast_client.progress._reporter"].reporter()._write()
    return json.load(open(glob.glob(os.environ["BALLAST_PROGRESS_FILE"] + ".*")[0]))

class Probe(io.BytesIO):
    def write(self, data):
        self.allowed = report()["allowSeconds"]
        return super().write(data)

dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 1)))
first, second = (torch.optim.Adam(layer.parameters()) for layer in model.module)
moments = {"exp_avg": torch.zeros(2, 2), "exp_avg_sq": torch.zeros(2, 2)}
first.state[model.module[0].weight] = {"step": torch.tensor(500.0), **moments}
for step in range(6):
    with model.no_sync():
        model(torch.ones(2)).sum().backward()
    assert step < 5 or not report()["waiting"], "it waits only after the last batch"
    model(torch.ones(2)).sum().backward()
    assert step < 1 or report()["waiting"]
    first.step()
    second.step()
assert (report()["step"], report()["source"]) == (506, "OPTIMIZER"), report()

file = Probe()
torch.save(model.module, file)
assert (file.allowed, report()["allowSeconds"]) == (1800, 0)
assert pickle.loads(pickle.dumps(torch.save)) is torch.save
assert dcp.save.__code__.co_name == "allowed_save"
torch.compile(lambda: first.step(), backend="eager")()

from ballast_client import progress
progress.report(7)
first.step()
assert (report()["step"], report()["source"]) == (7, "REPORTED"), report()
"""


@pytest.fixture
def python(client, job, tmp_path, installed, monkeypatch):
    """Runs code in the environment that a launcher would give it, with a sitecustomize of the user's own."""
    (tmp_path / "sitecustomize.py").write_text("OWNER = 'user'")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), installed["PYTHONPATH"]]))

    def run(code):
        with contextlib.closing(Monitor(Member(client, job, "a"))) as monitor:
            env = {**os.environ, **monitor.env, "GLOO_SOCKET_IFNAME": "lo"}
            done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert "allast" not in done.stderr
        return done.stdout

    return run


def test_it_imports_nothing_keeps_the_users_hook_and_can_be_switched_off(python, monkeypatch):
    show = "import sys, sitecustomize as s; print(s.OWNER, sorted(sys.modules), sys.path); print(len(sys.meta_path))"
    *hooked, finders = python(show).splitlines()
    monkeypatch.setenv("BALLAST_HOOK", "0")
    assert python(show).splitlines() == [*hooked, str(int(finders) - 1)]


def test_it_sees_steps_waits_and_saves_until_the_program_reports(python):
    python(TORCH)
