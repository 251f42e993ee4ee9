"""The ways in which a table's columns are named, through the command."""

import csv
import json

import numpy as np
import onnx
import pytest
from command_support import ANSWER, REFUSED, ROWS, Deployment, node, save_layer, save_model

NAMES = ["age", "body mass", "bp"]
FEATURES = dict(zip(NAMES, ROWS.T, strict=True))
# As a clinic might have it: with other columns, and in another order.
RECORDS = {"note": ["seen; well"] * 4, "COVID": [0, 1, 1, 0], "patient_id": [7, 8, 9, 5]}
RECORDS |= reversed(FEATURES.items())
RUN = ["run", "model.onnx", "--protocol=plain", "--output=y.npy"]


def save_table(shell, columns):
    with open(shell / "x.csv", "w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])


def expect_the_answer(shell):
    np.testing.assert_allclose(np.load(shell / "y.npy"), ANSWER, atol=1e-3)


def name_in_model(shell, key, value):
    model = onnx.load(shell / "model.onnx")
    onnx.helper.set_model_props(model, {key: value})
    onnx.save(model, shell / "model.onnx")


def test_the_user_chooses_columns_and_is_told_once_what_was_skipped(shell):
    save_layer(shell.folder)
    save_table(shell, {"": range(4), **RECORDS})
    assert "--columns" in shell.refuse(*RUN, "--input=x.csv")
    words = ["--input=x.csv", "--columns=age,body_mass,bp"]
    remark = 'x.csv: skipped the index and the columns "note", "COVID", "patient_id"\n'
    assert shell.succeed(*RUN, *words) == "tercet: " + remark
    expect_the_answer(shell)
    assert remark in shell.succeed("check", "model.onnx", *words)
    assert "no input from a table" in shell.refuse(*RUN, "--input=x.npy", words[1])
    overwriting = ["run", "model.onnx", "--input=x.csv:header", words[1], "--output=x.csv"]
    assert "would be overwritten" in shell.refuse(*overwriting)


@pytest.mark.parametrize(
    ("key", "value"), [("columns of x", ",".join(NAMES)), ("feature_names", json.dumps(NAMES))]
)
def test_a_model_names_its_columns(shell, key, value):
    save_layer(shell.folder)
    name_in_model(shell, key, value)
    save_table(shell, RECORDS)
    shell.succeed(*RUN, "--input=x.csv")
    expect_the_answer(shell)
    save_table(shell, {name: RECORDS[name] for name in RECORDS if name != "bp"})
    assert 'it has no column "bp"' in shell.refuse(*RUN, "--input=x.csv")


def test_one_table_serves_an_input_for_each_column(shell):
    inputs = {"bp": ["n", 1], "age": ["n", 1]}
    save_model(shell / "model.onnx", [node("Sub", "bp age", "y")], inputs, {"y": ["n", 1]})
    save_table(shell, RECORDS)
    text = shell.succeed(*RUN, "--input=x.csv")
    assert text.count("skipped") == 1 and '"age"' not in text
    np.testing.assert_allclose(np.load(shell / "y.npy")[:, 0], ROWS[:, 2] - ROWS[:, 0], atol=1e-4)
    np.savetxt(shell / "x.csv", ROWS[:, 0])
    assert "it has no header" in shell.refuse(*RUN, "--input=x.csv")


def test_a_plan_names_its_columns_and_a_party_never_guesses_their_order(shell):
    save_layer(shell.folder)
    save_table(shell, dict(reversed(FEATURES.items())))
    deployment = Deployment(shell)
    words = ["compile", "model.onnx", "-o", "plan.json"]
    shell.succeed(*words)
    roles = deployment.start_all(bob=["--input=x.csv"])
    roles["bob"].expect(REFUSED, "nothing says in which order", "--columns")
    for process in roles.values():
        assert process.wait() != 0

    assert "names 2 columns, and x has 3" in shell.refuse(*words, "--columns=age,bp")
    shown = 'x has the columns "age", "body mass", "bp"'
    assert shown in shell.succeed(*words, "--columns=age,body mass,bp")
    for process in deployment.start_all(bob=["--input=x.csv"]).values():
        process.expect(0, shown)
    expect_the_answer(shell)


def test_a_lone_zero_is_a_header_or_a_label_as_the_other_input_shows(shell):
    ports = {"x": ["n", 3], "z": ["n", 1]}
    save_model(shell / "model.onnx", [node("Add", "x z", "y")], ports, {"y": ["n", 3]})
    np.save(shell / "x.npy", ROWS)
    words = [*RUN, "--input=x=x.npy", "--input=z=z.csv"]
    (shell / "z.csv").write_text("0\n1\n1\n2\n")
    shell.succeed(*words)
    assert np.load(shell / "y.npy").tolist() == (ROWS + [[0], [1], [1], [2]]).tolist()
    (shell / "z.csv").write_text("0\n5\n1\n1\n2\n")  # as pandas writes a series
    assert "add :header or :no-header" in shell.refuse(*words)
    shell.succeed(*words[:-1], "--input=z=z.csv:header")
    assert np.load(shell / "y.npy").tolist() == (ROWS + [[5], [1], [1], [2]]).tolist()
