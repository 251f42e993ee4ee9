"""No modules of the package import each other in a circle, not even inside functions."""

import ast
import graphlib
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "src/python/tercet"


def imports_in(package):
    """For each module, those of the package that it names in an import."""
    files = {
        ".".join(file.relative_to(package.parent).with_suffix("").parts): file
        for file in [*package.rglob("*.py"), package / "_core.pyi"]
    }
    graph = {name.removesuffix(".__init__"): set() for name in files}
    for name, file in files.items():
        imported = graph[name.removesuffix(".__init__")]
        for node in ast.walk(ast.parse(file.read_text() if file.suffix == ".py" else "")):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                members = (f"{base}.{alias.name}" for alias in node.names)
                imported.update(member if member in graph else base for member in members)
    return {name: imported & graph.keys() for name, imported in graph.items()}


def test_the_package_has_no_circle():
    graph = imports_in(PACKAGE)
    assert "tercet._torch.device" in graph["tercet._values"]  # which only its functions import
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize(
    "statement",
    ["import p.a", "from p import a", "from p.a import x", "from . import a", "from p import x"],
)
def test_a_circle_through_a_function_is_found(statement, tmp_path):
    package = tmp_path / "p"
    package.mkdir()
    (package / "__init__.py").write_text("from p.a import x")
    (package / "a.py").write_text("from p.b import f")
    (package / "b.py").write_text(f"def f():\n    {statement}")
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(imports_in(package)).prepare()
