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
    assert matches(inside, "src", "tools") == set()


def test_only_passes_ask_for_an_operator_by_name():
    # `Plan::apply` hands out further results, and a trace finds its inputs.
    allowed = {f"src/plan/{name}.cpp" for name in ("passes", "chunks", "plan", "graph")}
    assert matches(r'\.is\("|op->name ==', "src/plan", "src/runtime", "src/analysis") == allowed
    assert matches(r"op->name ==", "src/worker", "src/party", "src/client", "tools") == set()
