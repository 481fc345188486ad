"""No import runs upward or in a circle. docs/architecture.md gives the order."""

import ast
import re
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import pytest

ROOT = Path(__file__).resolve().parent.parent
ENTRIES = ("", "__main__", "pytest_plugin")  # above every package; other loose modules are below


class Import(NamedTuple):
    importer: str
    module: str
    is_for_annotations: bool


def depths():
    text = (ROOT / "docs" / "architecture.md").read_text()
    table = text.partition("## Layers")[2].partition("\n## ")[0]
    rows = re.findall(r"(?m)^\| (`[^|]*`) \|", table)
    return {name: depth for depth, row in enumerate(rows) for name in re.findall(r"`(\w+)`", row)}


def package_of(module):
    return f"{module}.".split(".")[1]


def imports_in(sources):
    """Wherever they stand, in functions too."""
    for importer, text in sources.items():
        nodes = list(ast.walk(ast.parse(text)))
        guards = (n for n in nodes if isinstance(n, ast.If))
        typing = {
            one for n in guards if getattr(n.test, "id", "") == "TYPE_CHECKING" for one in n.body
        }
        for node in (n for n in nodes if isinstance(n, ast.Import | ast.ImportFrom)):
            assert not getattr(node, "level", 0), f"{importer} has a relative import"
            parent = getattr(node, "module", None)
            for alias in node.names:
                name = f"{parent}.{alias.name}" if parent else alias.name
                if (module := name if name in sources else parent) in sources:
                    yield Import(importer, module, node in typing)


def faults_in(sources, order):
    imports = list(imports_in(sources))
    order = dict.fromkeys(ENTRIES, -1) | order
    for importer, module, _ in imports:
        above, below = (order.get(package_of(one), len(order)) for one in (importer, module))
        if below < above:
            yield f"{importer} imports upward from {module}"
    packages = [(package_of(one.importer), package_of(one.module)) for one in imports]
    modules = [(one.importer, one.module) for one in imports if not one.is_for_annotations]
    for edges in (packages, modules):
        for group in nx.strongly_connected_components(nx.DiGraph(edges)):
            if len(group) > 1:
                yield f"a circle among {sorted(group)}"


def product():
    names = {
        path: ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for path in (ROOT / "wringerx").rglob("*.py")
    }
    return {name: path.read_text(encoding="utf-8") for path, name in names.items()}


def test_every_package_has_a_layer():
    assert {path.parent.name for path in (ROOT / "wringerx").glob("*/__init__.py")} == set(depths())


def test_imports_run_downward_and_in_no_circle():
    assert list(faults_in(product(), depths())) == []


@pytest.mark.parametrize(
    ("sources", "fault"),
    [
        ({"low.a": "def f():\n import wringerx.high.a", "high.a": ""}, "upward"),
        ({"low.a": "if TYPE_CHECKING:\n from wringerx import high", "high": ""}, "upward"),
        ({"errors": "from wringerx.low.a import f", "low.a": ""}, "upward"),
        ({"low.a": "import wringerx.low.b", "low.b": "def f():\n import wringerx.low.a"}, "circle"),
        (
            {"low.a": "import wringerx.peer.a", "peer.a": "", "peer.b": "import wringerx.low.a"},
            "circle",
        ),
    ],
)
def test_each_kind_of_fault_is_caught(sources, fault):
    named = {f"wringerx.{name}": text for name, text in sources.items()}
    (found,) = faults_in(named, {"high": 0, "low": 1, "peer": 1})
    assert fault in found
