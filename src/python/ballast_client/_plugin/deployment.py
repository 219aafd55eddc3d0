"""What a replica knows of itself, from which Ballast works out the time of a step."""

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Literal

Phase = Literal["PREFILL", "DECODE", "MIXED"]
Dispatch = Literal["EVEN", "NEAREST", "MODULO", "HASH", "RANDOM"]
# EQUAL is for ranks that route the same tokens: if their tables differed, outputs would be lost or doubled.
Tables = Literal["PER_RANK", "EQUAL"]

_LONGEST_NAME = 256


@dataclass(frozen=True)
class Deployment:
    """Names are the engine's own. What it does not tell is None."""

    engine: str
    model: str
    phase: Phase
    hardware: str
    backend: str
    hidden: int | None
    expert_width: int | None
    expert_bytes: int
    picks: int | None
    # The engine's own rule for choosing among an expert's copies, and the tables that it can take in its place.
    dispatch: Dispatch
    tables: Tables | None
    samples: bool
    # A router like DeepSeek's picks so many of its groups of experts first.
    router_groups: int | None = None
    router_group_picks: int | None = None

    def document(self, batch: int | None) -> dict[str, Any]:
        fields = vars(self) | {"batch": batch}
        return {_camel_case(name): value for name, value in fields.items() if value is not None}


def model_name(architecture: str, served_name: str) -> str:
    """Models of one architecture route differently. A served name is often a path, whose folders differ among hosts."""
    return f"{architecture} {PurePosixPath(served_name).name.lower()}"[:_LONGEST_NAME]


def router_groups(config: Any) -> dict[str, Any]:
    """Those fields of a `Deployment`, from a model's configuration in transformers."""
    groups, picks = getattr(config, "n_group", None), getattr(config, "topk_group", None)
    return {"router_groups": groups, "router_group_picks": picks} if groups and picks and picks < groups else {}


def _camel_case(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(map(str.title, others))
