"""The real paddlepaddle wheel against a real server."""

import json
import random
import sys

from processes import start_fixture  # noqa: F401

ROLE_MAKER = """
import json, os, sys
from paddle.distributed.fleet.base.role_maker import PaddleCloudRoleMaker

answers = []
for collective, env in json.load(open("cases.json")):
    os.environ.clear()
    os.environ.update(env)
    maker = PaddleCloudRoleMaker(is_collective=collective)
    maker._generate_role()
    answers.append({
        "role": {1: "WORKER", 2: "SERVER", 3: "HETER_WORKER", 5: "COORDINATOR"}[maker._role],
        "index": maker._role_id(),
        "workerNum": maker._worker_num(),
        "serverNum": maker._server_num(),
        "heterWorkerNum": len(maker._heter_trainer_endpoints),
        "nodeNum": maker._node_num(),
        "firstWorker": maker._is_first_worker(),
        "stage": maker._get_stage_id(),
        "workerEndpoints": maker._get_trainer_endpoints(),
        "serverEndpoints": maker._get_pserver_endpoints(),
        "coordinatorEndpoints": maker._get_coordinator_endpoints() or [],
    })
json.dump(answers, open("answers.json", "w"))
"""

ALL_REDUCE = """
import os, paddle, paddle.distributed as dist

dist.init_parallel_env()
total = paddle.to_tensor([dist.get_rank() + 1.0])
dist.all_reduce(total)
print(f"rank {dist.get_rank()} on {os.environ['PADDLE_CURRENT_ENDPOINT'].split(':')[0]} has {total.item()}")
"""

GLOO = """
import paddle
from paddle.distributed.fleet.base.role_maker import PaddleCloudRoleMaker

paddle.enable_static()
maker = PaddleCloudRoleMaker()
maker._gloo._iface = "lo"
maker._generate_role()
print("gathered", maker._all_gather(maker._role_id() + 10), flush=True)
maker._barrier("worker")
"""


def launch(start, server, job, host, *arguments, base=""):
    master = f"localhost:{server.paddle_port}{base}"
    flags = ["--master", master, "--nnodes", 2, "--job_id", job, "--host", host, "--log_dir", f"log-{host}"]
    return start(sys.executable, "-m", "paddle.distributed.launch", *flags, *arguments)


def generated_members(client, job, seed):
    """The members of a random roster: collective, parameter-server, federated or heter."""
    dice = random.Random(seed)
    spec = {"maxWorkers": dice.randint(1, 5), "servers": dice.randint(1, 3) if seed % 4 else 0}
    spec["coordinators"] = dice.randint(1, 2) if seed % 4 == 2 else 0
    spec["heterStages"] = [dice.randint(1, 2) for _ in range(dice.randint(1, 3))] if seed % 4 == 3 else []
    roles = ["WORKER"] * spec["maxWorkers"] + ["SERVER"] * spec["servers"] + ["COORDINATOR"] * spec["coordinators"]
    roles += ["HETER_WORKER"] * sum(spec["heterStages"])
    dice.shuffle(roles)
    client.call("PUT", f"/jobs/{job}/roster", {**spec, "lease": "0s"})
    for number, role in enumerate(roles):
        endpoint = f"{dice.choice(['192.0.2.9', '192.0.2.10', 'node-a', 'node-b.example'])}:{7000 + number}"
        client.call("PUT", f"/jobs/{job}/roster/members/m{number}", {"role": role, "endpoint": endpoint})
    return [client.call("GET", f"/jobs/{job}/roster/members/m{number}") for number in range(len(roles))]


def test_paddles_role_maker_agrees_on_generated_environments(start, client, job, tmp_path):
    members = [member for seed in range(20) for member in generated_members(client, f"{job}-{seed}", seed)]
    cases = [(member["serverNum"] == 0, member["env"]) for member in members]
    (tmp_path / "cases.json").write_text(json.dumps(cases))
    start(sys.executable, "-c", ROLE_MAKER).exits()
    answers = json.loads((tmp_path / "answers.json").read_text())
    assert len({answer["role"] for answer in answers}) == 4
    for member, (collective, env), paddles in zip(members, cases, answers, strict=True):
        resolved = client.call("POST", "/roles/resolve", {"collective": collective, "env": env})
        assert paddles == {field: member[field] for field in paddles} == {field: resolved[field] for field in paddles}


def test_two_launchers_all_reduce_twice_under_one_job_id(start, server, client, job, tmp_path):
    (tmp_path / "train.py").write_text(ALL_REDUCE)
    client.call("PUT", f"/jobs/{job}/roster", {"maxWorkers": 2})
    # The first run asks for ranks against the order of the addresses, and the second must remember them.
    for ranks in ({"127.0.0.3": ["--rank", 0], "127.0.0.2": ["--rank", 1]}, {"127.0.0.3": [], "127.0.0.2": []}):
        launchers = {host: launch(start, server, job, host, *rank, "train.py") for host, rank in ranks.items()}
        for rank, (host, launcher) in enumerate(launchers.items()):
            assert f"rank {rank} on {host} has 3.0" in launcher.exits()
    assert client.call("GET", f"/jobs/{job}/roster")["summary"] == "generation 2 has 2 launchers"
    members = client.call("GET", f"/jobs/{job}/roster/members")["items"]
    assert {member["name"]: member["rank"] for member in members} == {"127.0.0.3": 0, "127.0.0.2": 1}


def test_paddle_starts_from_a_members_environment_alone(start, job):
    workers = [start("ballast-run", "--job", job, "--workers", 2, "--", sys.executable, "-c", ALL_REDUCE) for _ in "ab"]
    for worker in workers:
        assert "has 3.0" in worker.exits()


def test_ps_launchers_meet_with_the_size_in_the_address(start, server, job, tmp_path):
    (tmp_path / "record.py").write_text(
        "import json, os\n"
        "json.dump(dict(os.environ), open('{TRAINING_ROLE}-{POD_IP}.json'.format(**os.environ), 'w'))\n"
    )
    for _ in range(2):
        launchers = [
            launch(start, server, job, host, "--run_mode", "ps", "record.py", base=f"/nnodes=2/bal_{'x' * 40}")
            for host in ("127.0.0.3", "127.0.0.2")
        ]
        for launcher in launchers:
            launcher.exits()
        seen = {path.stem: json.loads(path.read_text()) for path in tmp_path.glob("*-127.*.json")}
        assert len(seen) == 4
        assert (
            len({(env["PADDLE_PSERVERS_IP_PORT_LIST"], env["PADDLE_TRAINER_ENDPOINTS"]) for env in seen.values()}) == 1
        )
        assert [seen[f"TRAINER-127.0.0.{last}"]["PADDLE_TRAINER_ID"] for last in (2, 3)] == ["0", "1"]
    assert "bal_x" not in (server.folder / "server.log").read_text()


def test_paddles_gloo_client_meets_at_the_store(start, server, client, job):
    spec = {"maxWorkers": 2, "servers": 1, "glooEndpoint": f"127.0.0.1:{server.paddle_port}"}
    client.call("PUT", f"/jobs/{job}/roster", {**spec, "lease": "0s"})
    client.call("PUT", f"/jobs/{job}/roster/members/server", {"role": "SERVER", "endpoint": "127.0.0.1:1"})
    workers = [start("ballast-run", "--job", job, "--", sys.executable, "-c", GLOO) for _ in range(2)]
    for worker in workers:
        assert "gathered [10, 11]" in worker.exits()
