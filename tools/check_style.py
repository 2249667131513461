"""The rules of style that ruff has no check for. It takes folders or files.

- `:=` stands only in the test of an `if` or a `while`.
- One statement assigns one value, unless it unpacks something or swaps two.
- `Any` is rare.
"""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

MOST_ANYS = 100


def _is_swap(targets: ast.Tuple, values: ast.Tuple) -> bool:
    return sorted(map(ast.unparse, targets.elts)) == sorted(map(ast.unparse, values.elts))


def _assigns_several(node: ast.Assign) -> bool:
    if len(node.targets) > 1:
        return True
    (target,) = node.targets
    if not (isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple)):
        return False
    return not _is_swap(target, node.value)


def faults(tree: ast.Module) -> Iterator[tuple[int, str]]:
    tests = (node.test for node in ast.walk(tree) if isinstance(node, ast.If | ast.While))
    in_tests = {node for test in tests for node in ast.walk(test)}
    for node in ast.walk(tree):
        if isinstance(node, ast.NamedExpr) and node not in in_tests:
            yield node.lineno, ":= outside the test of an if or a while"
        if isinstance(node, ast.Assign) and _assigns_several(node):
            yield node.lineno, "several assignments in one statement"


def main() -> int:
    roots = map(Path, sys.argv[1:])
    files = [file for root in roots for file in (root.rglob("*.py*") if root.is_dir() else [root])]
    found = []
    n_anys = 0
    for file in sorted(file for file in files if file.suffix in (".py", ".pyi")):
        tree = ast.parse(file.read_text(encoding="utf-8"))
        found += [f"{file}:{line}: {what}" for line, what in sorted(faults(tree))]
        n_anys += sum(isinstance(node, ast.Name) and node.id == "Any" for node in ast.walk(tree))
    if n_anys > MOST_ANYS:
        found.append(f"Any stands {n_anys} times, and may stand {MOST_ANYS}")
    for line in found:
        print(line)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
