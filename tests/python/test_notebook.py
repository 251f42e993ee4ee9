"""What a notebook shows of secrets, plans and costs."""

from pathlib import Path

import nbclient
import nbformat
import numpy as np
from traitlets.config import Config

import tercet

SETUP = """
import numpy as np, pandas as pd, torch
import tercet, tercet.crypten as crypten
crypten.init()
session = tercet.Session.local()
numbers, words = np.load("numbers.npy"), open("words.txt").read().split()
table = session.table(pd.DataFrame({"<b>pay</b>": numbers, "name": words}))

@tercet.plan(tercet.Input((2,), "bob"), recipients="alice")
def total(salaries):
    return np.maximum(salaries, 0).sum()
"""
SHOWN = {
    "session.share(numbers)": ["float64", "(2,)", "on shares at alice, bob, under beaver"],
    "session.send(numbers, 'bob')": ["in the clear at bob"],
    "session.share(torch.tensor(numbers, requires_grad=True))": ["Secret tensor", "required"],
    "crypten.cryptensor(numbers)": ["Encrypted tensor", "(2,)"],
    "table": ["room for 2 rows", "&lt;b&gt;pay&lt;/b&gt;", "text("],
    "total": ["salaries", "bob", "alice", "<td>maximum</td><td>1</td>"],
    "total.cost()": ["Rounds", "spdz2k", "must not collude"],
}


def test_each_display_is_useful_and_holds_no_secret(tmp_path, monkeypatch):
    np.save(tmp_path / "numbers.npy", [48271.625, -90317.25])
    (tmp_path / "words.txt").write_text("Zephyrine Quillfeather")
    monkeypatch.setenv("PYTHONPATH", str(Path(tercet.__file__).parents[1]))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.chdir(tmp_path)
    sources = [SETUP, *SHOWN, "session.statistics().output.total_bytes", "numbers"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    over_files = Config({"KernelManager": {"transport": "ipc"}})
    nbclient.NotebookClient(notebook, timeout=60, record_timing=False, config=over_files).execute()

    control = notebook.cells.pop()
    assert "48271" in str(control.outputs)
    assert notebook.cells[-1].outputs[0].data["text/plain"] == "0"
    for cell, parts in zip(notebook.cells[1:], SHOWN.values(), strict=False):
        assert [part for part in parts if part not in cell.outputs[0].data["text/html"]] == []
    nbformat.write(notebook, "saved.ipynb")
    saved = Path("saved.ipynb").read_text()
    assert not [
        x for x in ("48271.", "90317.", "4.827", "9.031", "Zephyrine", "Quill") if x in saved
    ]
