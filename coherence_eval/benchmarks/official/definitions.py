"""Taking functions and constants out of a Python file without running the rest of it."""

import __future__

import ast
import builtins
import symtable
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coherence_eval.files import read_text


@dataclass(frozen=True)
class Definitions:
    values: list[Any]
    sources: list[str | None]
    """Their code, then that of the functions and constants which they use."""


def read_definitions(path: Path, names: Sequence[str]) -> Definitions:
    """Runs only these and what they use, which may be the standard library. Raises LookupError for anything else."""
    source = read_text(path)
    tree = ast.parse(source)
    top: dict[str, list[ast.stmt]] = {}
    for name, statement in (pair for node in tree.body for pair in _bindings(node)):
        top.setdefault(name, []).append(statement)
    nested = {node.name: node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    conditional = {name for node in tree.body if _is_conditional(node) for name in _names_set(node)}
    needed: dict[str, list[ast.stmt]] = {}
    wanted = list(names)
    for name in wanted:
        if name in needed or (name not in top and hasattr(builtins, name)):
            continue
        if name in conditional:
            raise LookupError(f"it sets {name} under a condition, so its value cannot be determined")
        if name not in top and not (name in names and name in nested):
            raise LookupError(f"it has no {name}" if name in names else f"it uses {name}, which cannot be read")
        needed[name] = top.get(name) or [nested[name]]
        wanted += (used for statement in needed[name] for used in _globals_used(statement))
    statements = list(dict.fromkeys(statement for group in needed.values() for statement in group))
    module = ast.Module(sorted(statements, key=lambda statement: statement.lineno), type_ignores=[])
    scope: dict[str, Any] = {}
    exec(compile(module, path, "exec", __future__.annotations.compiler_flag), scope)
    own = (statement for statement in statements if not isinstance(statement, ast.Import | ast.ImportFrom))
    return Definitions([scope[name] for name in names], [ast.get_source_segment(source, one) for one in own])


def _bindings(node: ast.stmt) -> Iterator[tuple[str, ast.stmt]]:
    """Each name that a statement sets or changes, with a statement that does no more than that."""
    if isinstance(node, ast.FunctionDef):
        yield node.name, node
    elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            while isinstance(target, ast.Subscript):
                target = target.value
            targets = target.elts if isinstance(target, ast.Tuple) else [target]
            yield from ((one.id, node) for one in targets if isinstance(one, ast.Name))
    elif isinstance(node, ast.Import | ast.ImportFrom):
        for alias in node.names:
            alone = ast.Import([alias]) if isinstance(node, ast.Import) else ast.ImportFrom(node.module, [alias], 0)
            module = alias.name if isinstance(node, ast.Import) else "." * node.level + (node.module or "")
            if module.partition(".")[0] in sys.stdlib_module_names:
                yield alias.asname or alias.name.partition(".")[0], ast.copy_location(alone, node)


def _is_conditional(node: ast.stmt) -> bool:
    is_main_program = isinstance(node, ast.If) and "__name__" in ast.unparse(node.test)
    return isinstance(node, ast.If | ast.Try | ast.With | ast.For | ast.While) and not is_main_program


def _names_set(node: ast.stmt) -> Iterator[str]:
    symbols = symtable.symtable(ast.unparse(node), "clone", "exec").get_symbols()
    return (one.get_name() for one in symbols if one.is_assigned())


def _globals_used(statement: ast.stmt) -> Iterator[str]:
    tables = [symtable.symtable(f"from __future__ import annotations\n{ast.unparse(statement)}", "clone", "exec")]
    for table in tables:
        tables += table.get_children()
        yield from (one.get_name() for one in table.get_symbols() if one.is_global() and one.is_referenced())
