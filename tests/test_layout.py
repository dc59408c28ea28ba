"""Rules of the design that import-linter cannot see."""

import ast

from coherence_eval.runners.registry import RUNNERS
from tests.support.data import ROOT

PACKAGE = ROOT / "coherence_eval"


def is_a_test(node):
    if isinstance(node, ast.Call):
        return getattr(node.func, "attr", None) == "startswith"
    return isinstance(node, ast.Compare | ast.MatchValue)


def test_only_the_registry_tests_a_runners_name():
    names = {*RUNNERS, *(f"{name}:" for name in RUNNERS), "outside"}
    found = {
        path.relative_to(PACKAGE).as_posix()
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if is_a_test(node)
        for part in ast.walk(node)
        if isinstance(part, ast.Constant) and part.value in names
    }
    assert found <= {"runners/registry.py"}
