"""Rules of the source's layout that the compiler cannot keep."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def matches(pattern, *folders):
    files = [f for name in folders for f in (ROOT / name).rglob("*") if f.suffix in (".h", ".cpp")]
    return {str(f.relative_to(ROOT)) for f in files if re.search(pattern, f.read_text())}


def test_only_a_protocol_looks_inside_a_share():
    inside = r"\.(parts?|known)\(\)|\.memo<|\bShare\([^)]|Share::Known"
    assert "protocols/replicated/replicated.cpp" in matches(inside, "protocols")
    above = "ops plan runtime committee party worker client analysis".split()
    assert matches(inside, "tools", *(f"src/{layer}" for layer in above)) == set()


def test_only_passes_ask_for_an_operator_by_name():
    # Beside them, `Plan::apply` hands out further results, and a trace finds its inputs.
    names = "passes.cpp chunks.cpp plan.cpp graph.cpp program.h".split()
    allowed = {f"src/plan/{name}" for name in names}
    assert matches(r'\.is\("|op->name ==', "src/plan", "src/runtime", "src/analysis") == allowed
    assert matches(r"op->name ==", "src/worker", "src/party", "src/client", "tools") == set()
