"""No name of a class or a type means two things."""

import ast
import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = ("analysis", "learning", "netsim", "scenarios")


def type_names(path):
    """Each public class and alias, with what it stands for."""
    for node in ast.parse(path.read_text("utf-8")).body:
        match node:
            case ast.ClassDef(name=name):
                yield name, f"the class in {path.relative_to(ROOT)}"
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                yield name, ast.unparse(node.value) if node.value else name


def test_a_name_has_one_meaning():
    """Packages that may not import each other may each have the same alias."""
    meanings = defaultdict(set)
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        for name, meaning in type_names(path):
            if re.match("[A-Z][a-z]", name):
                meanings[name].add(meaning)
    assert len(meanings) > 500
    assert {name: each for name, each in meanings.items() if len(each) > 1} == {}
