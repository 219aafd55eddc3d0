import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from processes import start_fixture, until  # noqa: F401

SHOW = ["sh", "-c", 'echo "rank $RANK of $WORLD_SIZE in $BALLAST_GENERATION as $$."; exec sleep 600']
PACKAGE = Path(__file__).resolve().parents[1]


def roster(client, job):
    return client.call("GET", f"/jobs/{job}/roster")


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def test_it_shows_who_is_missing_and_passes_on_the_exit_status(start, client, job):
    program = (
        "import os, sys; from ballast_client.collectives import Collectives;"
        "print('sum', Collectives.from_env().all_reduce('ranks', [int(os.environ['RANK']) + 1]));"
        "sys.exit(int(sys.argv[1]))"
    )
    run = ["ballast-run", "--job", job, "--role", "worker", "--", sys.executable, "-c", program]
    first = start(*run, 0)
    first.says("has no roster")
    client.call("PUT", f"/jobs/{job}/roster", {"maxWorkers": 2})
    first.says("1 of 2 workers have come")
    second = start(*run, 7)
    assert "sum [3]" in first.exits(0)
    assert "sum [3]" in second.exits(7)
    assert roster(client, job)["present"] == []


def test_signals_reach_the_program(start, client, job):
    script = "trap 'echo got USR1' USR1; trap 'exit 0' TERM; echo ready; while :; do sleep 0.1; done"
    run = start("ballast-run", "--job", job, "--workers", 1, "--restart", "--", "sh", "-c", script)
    run.says("ready")
    run.process.send_signal(signal.SIGUSR1)
    run.says("got USR1")
    run.process.terminate()
    run.exits(128 + signal.SIGTERM)
    assert client.call("GET", f"/jobs/{job}/roster/members")["items"][0]["state"] == "LEFT"


def test_a_signal_ends_the_wait(start, client, job):
    run = start("ballast-run", "--job", job, "--workers", 2, "--", "true")
    run.says("1 of 2 workers")
    run.process.terminate()
    run.exits(128 + signal.SIGTERM)
    assert roster(client, job)["present"] == []


def test_it_restarts_as_the_job_grows_and_shrinks(start, client, job):
    client.call("PUT", f"/jobs/{job}/roster", {"minWorkers": 1, "maxWorkers": 2, "lastCall": "0s", "lease": "4s"})
    first = start("ballast-run", "--job", job, "--restart", "--", *SHOW)
    first.says("rank 0 of 1 in 1")
    second = start("ballast-run", "--job", job, "--restart", "--", *SHOW)
    first.says("rank 0 of 2 in 2")
    second.says("rank 1 of 2 in 2")
    second.process.kill()
    first.says("rank 0 of 1 in 3")
    pids = [int(part.split(".")[0]) for part in (second.output + first.output).split(" as ")[1:]]
    assert [is_running(pid) for pid in pids] == [False, False, False, True]

    # Stopped for longer than its lease, it comes back by itself.
    first.process.send_signal(signal.SIGSTOP)
    until(lambda: not roster(client, job)["present"], "it never went silent")
    first.process.send_signal(signal.SIGCONT)
    first.says("rank 0 of 1 in 4")


def test_a_killed_launcher_leaves_no_trainer(start, job):
    run = start("ballast-run", "--job", job, "--workers", 1, "--", "sh", "-c", 'setsid "$@"; echo done', "sh", *SHOW)
    run.says(" as ")
    trainer = int(run.output.split(" as ")[1].split(".")[0])
    run.process.kill()
    until(lambda: not is_running(trainer), "the trainer runs on")


def test_restarts_after_failures_are_bounded(start, job):
    flags = ["--workers", 1, "--restart", "--max-failures", 1]
    output = start("ballast-run", "--job", job, *flags, "--", "sh", "-c", "echo try; kill -SEGV $$").exits(139)
    assert output.count("try\n") == 2


def test_a_spare_exits_when_the_run_ends(start, client, job):
    client.call("PUT", f"/jobs/{job}/roster/members/a", {"endpoint": "a:1", "roster": {"maxWorkers": 1}})
    spare = start("ballast-run", "--job", job, "--", "false")
    spare.says("is a spare")
    client.call("DELETE", f"/jobs/{job}/roster/members/a", query={"finished": "true"})
    spare.exits(0)


def test_a_typed_environment_is_tidied_and_a_long_list_goes_to_a_file(start, client, job):
    run = ["ballast-run", "--job", job, "--workers", 1, "--from-env", "--", "sh", "-c"]
    assert "<a:1>" in start(*run, 'echo "<$PADDLE_TRAINER_ENDPOINTS>"', PADDLE_TRAINER_ENDPOINTS=" a:1,").exits()

    size = 530
    client.call("PUT", f"/jobs/{job}/roster", {"maxWorkers": size, "lease": "0s"})
    with ThreadPoolExecutor(8) as pool:
        for port in range(1, size):
            pool.submit(client.call, "PUT", f"/jobs/{job}/roster/members/w{port}", {"endpoint": f"{'h' * 250}:{port}"})
    output = start("ballast-run", "--job", job, "--", "sh", "-c", 'cat "$PADDLE_BACKUP_ENV_PATH"').exits()
    assert json.loads(output.splitlines()[-1])["PADDLE_TRAINER_ENDPOINTS"].count(",") == size - 1


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="binding shows only with two CPUs")
@pytest.mark.parametrize("flags", ["", "--job JOB --workers 1"])
def test_the_program_inherits_the_binding(start, installed, job, tmp_path, flags):
    """A script stands in for npu-smi."""
    cpu = max(os.sched_getaffinity(0))
    tool = tmp_path / "npu-smi"
    tool.write_text(f"""#!/bin/sh\n[ "$*" = "info -t topo" ] && printf '  NPU0  CPU Affinity\\nNPU0  X  {cpu}\\n'\n""")
    tool.chmod(0o755)
    bind = ["--bind", "--bind-host", job, "--bind-mode", "shared", *flags.replace("JOB", job).split()]
    show = ["grep", "Cpus_allowed_list", "/proc/self/status"]
    run = start("ballast-run", *bind, "--", *show, PATH=f"{tmp_path}:{installed['PATH']}")
    assert f"Cpus_allowed_list:\t{cpu}\n" in run.exits()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("-- true", 2, "--job is required"),
        ("--job JOB", 2, "name the program"),
        ("--job JOB -- no-such-program", 127, "cannot run no-such-program"),
        ("--job JOB --workers 2 --index 2 -- true", 2, "index is 2, which is out of range"),
        ("--job JOB --workers 2 --timeout 0 -- true", 1, "waiting for 1 more worker"),
    ],
)
def test_failures_say_why(start, job, arguments, status, message):
    assert message in start("ballast-run", *arguments.replace("JOB", job).split()).exits(status)


def test_the_package_installs_from_a_git_url(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "repo/src/python", ignore=shutil.ignore_patterns(".*", "__pycache__"))
    git = ["git", "-C", tmp_path / "repo", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy the package"]):
        subprocess.run([*git, *step], check=True)
    url = f"ballast-client @ git+file://{tmp_path}/repo#subdirectory=src/python"
    pip = [sys.executable, "-m", "pip", "-q", "--disable-pip-version-check", "install", "--no-index", "--no-deps"]
    subprocess.run([*pip, "--no-build-isolation", "--target", tmp_path / "site", url], check=True)
    env = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    assert "--restart" in subprocess.check_output([tmp_path / "site/bin/ballast-run", "--help"], env=env, text=True)
    metadata = next((tmp_path / "site").glob("*.dist-info/METADATA")).read_text().splitlines()
    assert [line for line in metadata if "Requires-Dist" in line and "extra" not in line] == [
        "Requires-Dist: urllib3>=1.26"
    ]
