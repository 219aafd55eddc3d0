"""What the manual shows of the Python package is what a release promises, so all of it must exist."""

import ast
import re
import subprocess
from pathlib import Path

import pytest

from ballast_client import progress

ROOT = Path(__file__).resolve().parents[3]
MANUAL = "\n".join(page.read_text() for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))])


def defined_in(module):
    """Read from the source, as importing the adapters would load every framework that they adapt."""
    path = ROOT.joinpath("src/python", *module.split("."))
    tree = ast.parse((path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text())
    names = {each.stem for each in path.iterdir()} if path.is_dir() else set()
    for node in tree.body:
        if isinstance(node, ast.ImportFrom):
            names |= {alias.asname or alias.name for alias in node.names}
        elif isinstance(node, ast.ClassDef | ast.FunctionDef):
            names.add(node.name)
    return names


def test_its_imports_exist():
    imports = re.findall(r"from (ballast_client[\w.]*) import (\w+(?:, \w+)*)", MANUAL)

    assert len(imports) > 5
    for module, names in imports:
        assert set(names.split(", ")) <= defined_in(module), module


def test_its_dotted_names_exist():
    dotted = set(re.findall(r"`(ballast_client(?:\.\w+)+)", MANUAL))

    assert dotted
    for name in dotted:
        package, module, *rest = name.split(".")
        assert module in defined_in(package), name
        assert not rest or rest[0] in defined_in(f"{package}.{module}"), name


def test_its_calls_of_progress_exist():
    called = set(re.findall(r"\bprogress\.(\w+)\(", MANUAL))

    assert called
    assert called <= set(dir(progress))


@pytest.mark.parametrize("command", ["ballast-run", "ballast-mindie", "ballast-routing"])
def test_its_commands_take_their_flags(installed, command):
    lines = re.findall(rf"{command} ([^\n`#]*)", MANUAL.replace("\\\n", " "))
    shown = {flag for line in lines for flag in re.findall(r"(?<!\S)--[a-z][\w-]*", line.split(" -- ")[0])}
    usage = subprocess.run([command, "--help"], env=installed, capture_output=True, text=True, check=True).stdout

    assert command in MANUAL
    assert shown <= set(re.findall(r"--[\w-]+", usage))
