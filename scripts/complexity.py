"""Fails if a function of the source is above the bound on cyclomatic complexity, as radon counts it."""

import sys
from pathlib import Path

from radon.visitors import ComplexityVisitor

BOUND = 20
SOURCE = Path(__file__).parents[1] / "generator"


def functions_in(path: Path) -> list:
    """Methods and nested functions too."""
    module = ComplexityVisitor.from_code(path.read_text(encoding="utf-8"))
    functions = [*module.functions, *(method for found in module.classes for method in found.methods)]
    for function in functions:
        functions += function.closures
    return functions


def main() -> int:
    complaints = [
        f"{path}:{function.lineno}: `{function.name}` has complexity {function.complexity}; the bound is {BOUND}"
        for path in sorted(SOURCE.rglob("*.py"))
        for function in functions_in(path)
        if function.complexity > BOUND
    ]
    print("\n".join(complaints) or f"No function is above complexity {BOUND}.")
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main())
