"""Load files written by the real torch, NumPy and safetensors, and the command as a shell runs it."""

import collections
import json
import os
import pty
import shutil
import subprocess
import zipfile

import numpy
import pytest
import safetensors.torch
import torch
import yaml
from conftest import ROOT

from ballast_client import Refused

STEPS = torch.randint(1, 120, (4, 3, 16), generator=torch.Generator().manual_seed(0), dtype=torch.int32)
TOTAL = STEPS.sum(0)
SHAPE = ["--ranks", "4", "--slots", "20"]


@pytest.fixture
def upload(client):
    def plan(path, **query):
        query = {"ranks": 4, "slots": 20, "format": "fastdeploy", **query}
        return json.loads(client.send("POST", "/plans", path.read_bytes(), query=query))

    return plan


@pytest.fixture
def counts_in(upload):
    """FastDeploy's file repeats the loads that it was planned from."""
    return lambda path: upload(path)["tokens_per_expert_stats_list"]


def ballast(*arguments, **options):
    return subprocess.run([ROOT / "ballast", *arguments], check=True, **{"stdout": subprocess.PIPE, **options})


def test_sglangs_stat_dump(tmp_path, counts_in):
    buffer = torch.zeros(1000, 5, 16, dtype=torch.int32)
    buffer[:4, 2:] = STEPS
    dump = {"rank": 0, "logical_count": buffer, "average_utilization_rate_over_window": 0.5}
    torch.save(dump, tmp_path / "expert_distribution_recorder_1750000000.25.pt")
    assert counts_in(next(tmp_path.iterdir())) == [[0] * 16] * 2 + TOTAL.tolist()


def test_sglangs_per_pass_dumps_of_two_ranks(tmp_path, counts_in):
    placement = (torch.arange(20) % 16).repeat(3, 1)
    by_slot = torch.cat([STEPS, torch.zeros(4, 3, 4, dtype=torch.int32)], dim=2)
    by_slot[:, :, 16:] = by_slot[:, :, :4] // 2
    by_slot[:, :, :4] -= by_slot[:, :, 16:]
    (tmp_path / "dumps").mkdir()
    for rank, share in enumerate([by_slot // 3, by_slot - by_slot // 3]):
        records = [
            {"forward_pass_id": 70_000 + step, "rank": rank, "gatherer_key": "primary", "global_physical_count": counts}
            for step, counts in enumerate(share)
        ]
        torch.save({"records": records, "last_physical_to_logical_map": placement}, tmp_path / f"dumps/r_{rank}.pt")
    shutil.make_archive(tmp_path / "upload", "zip", tmp_path, "dumps")
    assert counts_in(tmp_path / "upload.zip") == TOTAL.tolist()


@pytest.mark.usefixtures("server")
def test_sglangs_per_token_dumps_are_routing(tmp_path):
    """Two ranks record three passes. Layer 0 is dense, and a token makes three of the buffer's eight picks."""
    dice = torch.Generator().manual_seed(1)
    placement = torch.stack([torch.randperm(20, generator=dice) % 16 for _ in range(3)])
    experts = torch.rand(3, 2, 3, 10, 16, generator=dice).topk(3).indices  # [pass][rank][layer][token][pick]
    (tmp_path / "dumps").mkdir()
    for rank in range(2):
        slots = torch.full((3, 3, 10, 8), -1, dtype=torch.int32)
        for layer in (1, 2):
            slots[:, layer, :, :3] = (experts[:, rank, layer, :, :, None] == placement[layer]).int().argmax(-1)
        records = [{"forward_pass_id": step, "topk_ids_of_layer": ids.clone()} for step, ids in enumerate(slots)]
        torch.save({"records": records, "last_physical_to_logical_map": placement}, tmp_path / f"dumps/r_{rank}.pt")
    experts[:, :, 0] = 0
    torch.save(list(experts.transpose(2, 3).flatten(0, 1)), tmp_path / "requests.pt")

    dumped, converted = (
        json.loads(ballast("plan", "--routing", tmp_path / name, "--experts", "16", "--batch", "20", *SHAPE).stdout)
        for name in ("dumps", "requests.pt")
    )
    assert "its last placement" in dumped.pop("notes")[-1]
    del converted["notes"]
    assert dumped == converted


@pytest.mark.parametrize(
    "saved",
    [
        TOTAL,
        TOTAL.float(),
        TOTAL.to(torch.uint32),
        STEPS.to(torch.uint8),
        TOTAL.T.contiguous().T,
        torch.cat([TOTAL + 1, TOTAL]).repeat_interleave(2, dim=1)[3:, ::2],
        collections.OrderedDict(when=2**40, seen={1, 2}, logical_count=TOTAL.double()),
    ],
    ids=["int64", "float32", "uint32", "uint8 steps", "transposed", "a view", "ordered dict"],
)
@pytest.mark.parametrize("protocol", [2, 5])
def test_torch_tensors(tmp_path, counts_in, saved, protocol):
    torch.save(saved, tmp_path / "loads.pt", pickle_protocol=protocol)
    assert counts_in(tmp_path / "loads.pt") == TOTAL.tolist()


def test_a_pickle_is_never_run(tmp_path, counts_in):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save({"extra": MakesAFolder(), "logical_count": TOTAL}, tmp_path / "beside.pt")
    torch.save({"logical_count": MakesAFolder()}, tmp_path / "instead.pt")
    assert counts_in(tmp_path / "beside.pt") == TOTAL.tolist()
    with pytest.raises(Refused, match="logical_count is not a plain tensor"):
        counts_in(tmp_path / "instead.pt")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("saved", "options", "cause"),
    [
        (TOTAL, {"_use_new_zipfile_serialization": False}, "torch's old format"),
        (TOTAL.half(), {}, "HalfStorage"),
        (torch.full((2, 16), 0.5), {}, r"\[0\]\[0\] is 0.5"),
        (torch.ones(1).expand(100_000, 1000, 1000), {}, "over the limit"),
        ({"weight": TOTAL}, {}, "only the key weight"),
    ],
)
def test_torch_files_that_hold_no_counts(tmp_path, counts_in, saved, options, cause):
    torch.save(saved, tmp_path / "loads.pt", **options)
    with pytest.raises(Refused, match=cause):
        counts_in(tmp_path / "loads.pt")


@pytest.mark.parametrize("dtype", ["<i8", ">i4", "<u2", "<f4", ">f8"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_npy(tmp_path, counts_in, dtype, order):
    numpy.save(tmp_path / "loads.npy", STEPS.numpy().astype(dtype, order=order))
    assert counts_in(tmp_path / "loads.npy") == TOTAL.tolist()


def test_numpys_other_files(tmp_path, counts_in):
    numpy.savez(tmp_path / "plain.npz", TOTAL)
    numpy.savez_compressed(tmp_path / "packed.npz", TOTAL)
    numpy.savetxt(tmp_path / "spaces.txt", TOTAL, header="expert loads")
    numpy.savetxt(tmp_path / "commas.csv.gz", TOTAL, delimiter=",")
    with (tmp_path / "version3.npy").open("wb") as file:
        numpy.lib.format.write_array(file, TOTAL.numpy(), version=(3, 0))
    assert [counts_in(path) for path in tmp_path.iterdir()] == [TOTAL.tolist()] * 5


def test_tensorrt_llms_folder_becomes_its_yaml(tmp_path, counts_in):
    folder = tmp_path / "statistics"
    folder.mkdir()
    (folder / "meta_info.json").write_text(json.dumps({"num_experts": 16, "num_experts_per_token": 2}))
    for rank, share in enumerate([STEPS // 3, STEPS - STEPS // 3]):
        tensors = {f"{98 + step}_{2 + row}": share[step, row].long() for step in range(4) for row in range(3)}
        safetensors.torch.save_file(tensors, folder / f"rank{rank}.safetensors", metadata={"format": "pt"})
    with zipfile.ZipFile(tmp_path / "upload.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in folder.iterdir():
            archive.write(path, f"statistics/{path.name}")
    assert counts_in(tmp_path / "upload.zip") == [[0] * 16] * 2 + TOTAL.tolist()

    settings = yaml.safe_load(ballast("plan", folder, *SHAPE, "--format", "trtllm").stdout)
    assignments = settings.pop("initial_global_assignments")
    assert settings == {"num_slots": 20, "layer_updates_per_iter": 0}
    assert {layer: (len(row), set(row)) for layer, row in assignments.items()} == dict.fromkeys(
        [2, 3, 4], (20, set(range(16)))
    )


@pytest.mark.usefixtures("server")
def test_placements_that_torch_and_pyyaml_wrote(tmp_path):
    placement = (torch.arange(20).flip(0) % 16).repeat(3, 1)
    torch.save({"physical_to_logical_map": placement}, tmp_path / "sglang.pt")
    (tmp_path / "trtllm.yaml").write_text(
        yaml.dump({"num_slots": 20, "initial_global_assignments": dict.fromkeys([3, 4, 5], placement[0].tolist())})
    )
    for start in tmp_path.iterdir():
        done = ballast("plan", "-", *SHAPE, "--from", start, "--max-moves", "0", input=str(TOTAL.tolist()).encode())
        assert json.loads(done.stdout)["placement"] == placement.tolist()


@pytest.mark.usefixtures("server")
def test_a_terminal_gets_the_table_and_a_pipe_the_json(tmp_path):
    numpy.save(tmp_path / "loads.npy", TOTAL)
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb"):
        ballast("plan", tmp_path / "loads.npy", *SHAPE, stdout=terminal)
        assert b"BEFORE  AFTER" in shown.read(4096)
        piped = ballast("plan", tmp_path / "loads.npy", *SHAPE, stderr=terminal)
        assert b"BEFORE  AFTER" in shown.read(4096)
    assert len(json.loads(piped.stdout)["placement"]) == 3
