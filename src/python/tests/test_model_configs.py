"""The config.json of every family with experts that the installed transformers and engines define.

Each is written by its own class. Where transformers can build the model, its weights are the judge.
"""

import contextlib
import importlib
import importlib.machinery
import json
import os
import re
import sys
import types
from collections import Counter
from pathlib import Path
from unittest.mock import MagicMock

import pytest
import torch
import transformers
from transformers.models.auto.configuration_auto import CONFIG_MAPPING_NAMES, model_type_to_module_name

from ballast_client import Refused

EXPERTS = re.compile(r"(n|num)_(routed_|local_)?experts$")
OTHER_PART = re.compile("vision|audio|talker|attn|attention|shared|conv|bias|router")
ENGINE_CONFIGS = {"vllm": "vllm.transformers_utils.configs", "sglang": "sglang.srt.configs"}


def expert_counts(fields):
    """The numbers of experts that a configuration states, at any depth."""
    for name, value in fields.items():
        if isinstance(value, dict) and not OTHER_PART.search(name):
            yield from expert_counts(value)
        elif EXPERTS.search(name) and isinstance(value, int) and value > 1:
            yield value


def with_experts(classes):
    """The default configurations that have experts, with their files' content. Some classes have no defaults."""
    for kind in classes:
        with contextlib.suppress(Exception):
            config = kind()
            fields = json.loads(config.to_json_string(use_diff=False))
            if any(expert_counts(fields)) and not OTHER_PART.search(kind.__name__.lower()):
                yield config, {**fields, "expert_dtype": "bfloat16"}


def built_experts(config):
    """From the model itself: the layers with experts, their number, and one's weights. None if it cannot be built."""
    try:
        with torch.device("meta"):
            model = transformers.AutoModel.from_config(config)
    except (ValueError, TypeError, AttributeError):
        return None
    weights, counts = Counter(), set()
    for name, tensor in model.named_parameters():
        layer = re.search(r"layers\.(\d+)\..*(mlp|feed_forward|moe|mixer|experts)", name)
        if layer and tensor.ndim == 3 and not OTHER_PART.search(name):
            weights[int(layer[1])] += tensor[0].numel()
            counts.add(len(tensor))
    return (sorted(weights), min(counts), max(weights.values())) if weights else None


@pytest.fixture
def read(client, job):
    def declare(fields):
        """What Ballast makes of the file, or why it refuses."""
        body = {"model": fields, "ranks": 1, "slots": max(expert_counts(fields)), "draftLayers": []}
        try:
            settings = json.loads(client.send("PUT", f"/jobs/{job}/experts", json.dumps(body).encode()))["settings"]
        except Refused as refusal:
            return str(refusal)
        client.call("DELETE", f"/jobs/{job}")
        layers = [layer for layer in range(settings["layers"]) if layer not in settings["denseLayers"]]
        return layers, settings["experts"], (settings["expertBytes"] or 0) // 2

    return declare


def rightly_refused(config, fields, answer):
    if any(fields.get("text_config", fields).get(switch) is False for switch in ("is_moe", "use_moe")):
        return "dense model" in answer
    if config.is_encoder_decoder:
        return "an encoder and a decoder" in answer
    # Sections of another configuration, and families whose defaults have no layer of experts.
    language = fields.get("text_config", fields)
    has_none = "moe" not in language.get("layers_block_type", ["moe"]) or language.get("moe_layer_list") == []
    return ("FFN" in type(config).__name__ and "how many layers" in answer) or (has_none and "are dense" in answer)


def agrees_with_class(config, fields, answer):
    if isinstance(answer, str):
        return rightly_refused(config, fields, answer)
    layers, experts, _ = answer
    language = getattr(config, "llm_config", None) or config.get_text_config()
    return experts in expert_counts(fields) and layers[-1] < language.num_hidden_layers


def test_every_family_of_transformers(read):
    folder = Path(transformers.__file__).parent / "models"
    classes = [
        transformers.CONFIG_MAPPING[name]
        for name in CONFIG_MAPPING_NAMES
        if any(
            re.search("(?i)expert|moe|deepseek|nemotron", file.read_text())
            for file in (folder / model_type_to_module_name(name)).glob("configuration_*.py")
        )
    ]
    wrong, built = {}, {}
    for config, fields in with_experts(classes):
        # A multimodal family has the experts of its language model, which is built once.
        language = config.get_text_config().to_json_string()
        truth = None if config.is_encoder_decoder else built.get(language) or built_experts(config)
        built[language] = truth
        answer = read(fields)
        if not (answer == truth if truth else agrees_with_class(config, fields, answer)):
            wrong[config.model_type] = answer, truth
    assert not wrong
    assert sum(map(bool, built.values())) > 60


class MissingModules:
    """An engine's configurations import little of it, and the rest needs an accelerator."""

    def __init__(self, *packages):
        self.packages = packages

    def find_spec(self, name, *_):
        if name.partition(".")[0] in self.packages:
            return importlib.machinery.ModuleSpec(name, self, is_package=True)
        return None

    def create_module(self, spec):
        return MagicMock(__path__=[], __spec__=spec, __name__=spec.name)

    def exec_module(self, module):
        pass


@pytest.fixture
def engine_classes(monkeypatch):
    def load(engine):
        package = ENGINE_CONFIGS[engine]
        folder = Path(os.environ.get("BALLAST_TEST_ENGINES", ""), engine, *package.split("."))
        if not folder.is_dir():
            pytest.skip(f"BALLAST_TEST_ENGINES names no folder with {engine} unpacked")
        sys.modules[package] = types.ModuleType(package)
        sys.modules[package].__path__ = [str(folder)]
        for file in sorted(folder.glob("[a-z]*.py")):
            if "expert" in file.read_text() and re.search(r"(?m)^class \w+\(.*Config\)", file.read_text()):
                with contextlib.suppress(ImportError):
                    module = importlib.import_module(f"{package}.{file.stem}")
                    classes = [each for each in vars(module).values() if isinstance(each, type)]
                    yield from (each for each in classes if each.__module__ == module.__name__)

    def of_engines():
        return [name for name in sys.modules if name.partition(".")[0] in ENGINE_CONFIGS]

    for name in of_engines():
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path, MissingModules(*ENGINE_CONFIGS)])
    yield load
    for name in of_engines():
        del sys.modules[name]


@pytest.mark.parametrize("engine", ENGINE_CONFIGS)
def test_every_family_of_an_engine(read, engine_classes, engine):
    classes = [each for each in engine_classes(engine) if issubclass(each, transformers.PreTrainedConfig)]
    answers = [(config, fields, read(fields)) for config, fields in with_experts(classes)]
    assert not {type(each[0]).__name__: each[2] for each in answers if not agrees_with_class(*each)}
    assert len(answers) > 10
