"""A plug-in's settings. They are environment variables, as no engine has a place for a plug-in's options."""

import os
import re
from dataclasses import dataclass

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:@-]{0,127}")
_SWITCH = {"true": True, "1": True, "yes": True, "on": True, "false": False, "0": False, "no": False, "off": False}
_LONGEST_TIMEOUT = 3600


@dataclass(frozen=True)
class Settings:
    job: str
    replica: str | None
    shadow: bool
    timeout: float

    @classmethod
    def from_environment(cls) -> "Settings | None":
        """None unless a job is named. That of `ballast-run` does not count: its trainer may hold an engine."""
        job = _name("BALLAST_JOB")
        if job is None or job == _text("BALLAST_LAUNCHED_JOB"):
            return None
        return cls(job, _name("BALLAST_REPLICA"), _switch("BALLAST_SHADOW"), _seconds("BALLAST_CYCLE_TIMEOUT", 30))


def _text(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _name(variable: str) -> str | None:
    text = _text(variable)
    if text and not _NAME.fullmatch(text):
        raise ValueError(f"{variable} is {text!r}; use up to 128 letters, digits and ._:@-, led by a letter or digit")
    return text or None


def _switch(variable: str) -> bool:
    text = _text(variable) or "false"
    if text.lower() not in _SWITCH:
        raise ValueError(f"{variable} is {text!r}; use true or false")
    return _SWITCH[text.lower()]


def _seconds(variable: str, default: int) -> float:
    text = _text(variable) or str(default)
    number = re.fullmatch(r"(\d+(?:\.\d+)?) *s?", text.lower())
    if not number or not 0 < float(number[1]) <= _LONGEST_TIMEOUT:
        raise ValueError(f"{variable} is {text!r}; use seconds above 0 and up to {_LONGEST_TIMEOUT}, such as 30s")
    return float(number[1])
