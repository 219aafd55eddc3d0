"""Fails when a public name or parameter of a released `ballast_client` goes, or a parameter changes its place."""

import ast
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "ballast_client"
RELEASED = Path(__file__).parents[2] / "test/resources/releases/1/python.txt"


def is_public(name):
    return name == "__init__" or not name.startswith("_")


def names_in(body, owner):
    fields = 0
    for node in body:
        if isinstance(node, ast.ClassDef) and is_public(node.name):
            yield f"{owner}.{node.name}"
            yield from names_in(node.body, f"{owner}.{node.name}")
        elif isinstance(node, ast.FunctionDef) and is_public(node.name):
            yield f"{owner}.{node.name}"
            for place, argument in enumerate(node.args.args):
                yield f"{owner}.{node.name}({argument.arg} at {place})"
            for argument in node.args.kwonlyargs:
                yield f"{owner}.{node.name}({argument.arg})"
        elif isinstance(node, ast.AnnAssign) and is_public(node.target.id):
            yield f"{owner}.{node.target.id} at {fields}"
            fields += 1
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
            yield from (f"{owner}.{name}" for name in ast.literal_eval(node.value))


def public_names():
    """Read from the source, as an adapter cannot be imported without its framework."""
    for file in sorted(PACKAGE.rglob("*.py")):
        parts = file.relative_to(PACKAGE).with_suffix("").parts
        if all(is_public(part) for part in parts):
            yield from names_in(ast.parse(file.read_text()).body, ".".join(parts))


def test_every_released_name_is_still_there():
    released = set(RELEASED.read_text().splitlines())

    assert len(released) > 300
    assert released - set(public_names()) == set()
