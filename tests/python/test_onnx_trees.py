"""Trees, encoders and support vector machines, against the libraries that trained them."""

import lightgbm
import numpy as np
import onnx
import onnxmltools
import pandas as pd
import pytest
import xgboost
from onnx import helper, numpy_helper
from onnx_oracle import run_onnx_runtime
from onnxmltools.convert.common import data_types as boosted_types
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType, Int64TensorType, StringTensorType
from sklearn import compose, ensemble, impute, pipeline, preprocessing, svm, tree
from test_onnx_operators import Graph

import tercet
from tercet import Model, RangeError, RefusedError, Session

ML = {"domain": "ai.onnx.ml"}
pytestmark = pytest.mark.filterwarnings("ignore")


def rows_in_their_units(count, seed, missing=0.0):
    """Ages, incomes, tiny rates and a code, with a score that depends on them all."""
    random = np.random.default_rng(seed)
    z = random.normal(size=(count, 4))
    x = np.float32(z * [15, 4e7, 3e-9, 2] + [45, 1e8, 1e-8, 3])
    x[:, 0], x[:, 3] = np.round(x[:, 0]), np.round(abs(x[:, 3]))
    score = z[:, 0] * z[:, 1] + z[:, 2] + (x[:, 3] % 3 == 0) + random.normal(0, 0.3, count)
    return np.where(random.random(x.shape) < missing, np.float32("nan"), x), score


def exported(model, x, folder):
    library, path = type(model).__module__.split(".")[0], folder / "model.onnx"
    types = [("X", boosted_types.FloatTensorType([None, x.shape[1]]))]
    if library == "sklearn":
        onnx.save(to_onnx(model, x[:1], target_opset={"": 18, "ai.onnx.ml": 3}), path)
    else:
        onnx.save(getattr(onnxmltools, f"convert_{library}")(model, initial_types=types), path)
    return path


def outputs_of(path, x, **settings):
    with Session.local(**settings) as session:
        results = tercet.get(session.share(Model.load(path))(x))
    return list(results.values()) if isinstance(results, dict) else [results]


def classifiers(trees):
    return {
        "forest": ensemble.RandomForestClassifier(trees, random_state=0),
        "xgboost": xgboost.XGBClassifier(n_estimators=trees, n_jobs=1),
        "lightgbm": lightgbm.LGBMClassifier(n_estimators=trees, n_jobs=1, verbose=-1),
    }


def check_classifier(folder, model, classes, rows, missing=0.0, **settings):
    x, score = rows_in_their_units(1000, 0, missing)
    model.fit(x, np.digitize(score, np.linspace(-1, 2, classes + 1)[1:-1]))
    # XGBoost's thresholds are values of the rows that it was trained on.
    new = np.concatenate([x[: rows // 2], rows_in_their_units(rows // 2, 1, missing)[0]])
    labels, chances = outputs_of(exported(model, x, folder), new, **settings)
    np.testing.assert_array_equal(labels, model.predict(new))
    np.testing.assert_allclose(chances, model.predict_proba(new), atol=1e-4)


@pytest.mark.parametrize("name", classifiers(1))
def test_a_hundred_trees_give_the_librarys_label_on_a_thousand_rows(tmp_path, name):
    check_classifier(tmp_path, classifiers(100)[name], 2, 1000)


@pytest.mark.parametrize("name", ["xgboost", "lightgbm"])
def test_missing_values_take_the_librarys_branches(tmp_path, name):
    check_classifier(tmp_path, classifiers(6)[name], 3, 100, missing=0.2)


@pytest.mark.parametrize("protocol", ["snn", "fss", "replicated", "spdz2k", "plain"])
def test_a_forest_with_tied_votes_runs_under_every_protocol(tmp_path, protocol):
    check_classifier(tmp_path, classifiers(6)["forest"], 3, 40, protocol=protocol)


def test_regressors_keep_their_digits(tmp_path):
    x, score = rows_in_their_units(400, 2)
    boosted = lightgbm.LGBMRegressor(n_estimators=8, n_jobs=1, verbose=-1, min_data_per_group=5)
    for model, unit, options in [
        (ensemble.GradientBoostingRegressor(n_estimators=8), 1e6, {}),
        (tree.DecisionTreeRegressor(), 1e-3, {}),
        (boosted, 1, {"categorical_feature": [3]}),
    ]:
        model.fit(x, score * unit, **options)
        (got,) = outputs_of(exported(model, x, tmp_path), x[:60])
        np.testing.assert_allclose(got[:, 0], model.predict(x[:60]), atol=unit * 1e-5)


def test_rows_that_are_shared_already_take_the_same_branches(tmp_path):
    x, score = rows_in_their_units(200, 3)
    model = classifiers(5)["xgboost"].fit(x, score > 0)
    with Session.local() as session:
        shared = session.share(Model.load(exported(model, x, tmp_path)))
        np.testing.assert_array_equal(shared(session.share(x))["label"].get(), model.predict(x))


def stump(g, x, mode, threshold, is_missing_true=0):
    nodes = {"treeids": [0] * 3, "nodeids": [0, 1, 2], "featureids": [0] * 3}
    nodes |= {"modes": [mode, "LEAF", "LEAF"], "values": [threshold, 0.0, 0.0]}
    nodes |= {"truenodeids": [1, 0, 0], "falsenodeids": [2, 0, 0]}
    nodes["missing_value_tracks_true"] = [is_missing_true, 0, 0]
    leaves = {"treeids": [0, 0], "nodeids": [1, 2], "ids": [0, 0], "weights": [3.0, 5.0]}
    lists = {f"nodes_{k}": v for k, v in nodes.items()} | {
        f"target_{k}": v for k, v in leaves.items()
    }
    return g("TreeEnsembleRegressor", x, n_targets=1, **lists, **ML)


def test_every_mode_at_the_edges_of_float32(tercet, tmp_path):
    g = Graph(18)
    near = [np.nextafter(np.float32(0.1), np.float32(to)) for to in (0, 0.1, 1)]
    x = g.given(np.float32([*near, 0, -0.0, 1e-45, -1e-45, np.inf, -3e38, np.nan])[:, None])
    for mode in ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"]:
        for threshold, is_missing_true in [(0.1, 0), (0.0, 1)]:
            stump(g, x, f"BRANCH_{mode}", threshold, is_missing_true)
    g.check(tercet, tmp_path)


def test_the_newer_operator_with_sets_and_an_average(tmp_path):
    g = Graph(18)
    x = np.float32([[1, 7], [2, 3], [4, 3], [np.nan, 9], [5, -1]])
    tensors = {"nodes_modes": np.uint8([6, 1, 3]), "nodes_splits": np.float32([0, 5, 0])}
    tensors["membership_values"] = np.float32([1, 4, np.nan])
    tensors["leaf_weights"] = np.float32([1, 20, 300, -4, 0.5])
    lists = {"nodes_featureids": [0, 1, 1], "tree_roots": [0, 2], "leaf_targetids": [0, 1, 0, 1, 1]}
    lists |= {"nodes_truenodeids": [1, 0, 3], "nodes_trueleafs": [0, 1, 1]}
    lists |= {"nodes_falsenodeids": [2, 1, 4], "nodes_falseleafs": [1, 1, 1]}
    stored = {name: numpy_helper.from_array(array) for name, array in tensors.items()}
    g("TreeEnsemble", g.given(x), n_targets=2, aggregate_function=0, **lists, **stored, **ML)
    model = g.model()
    model.opset_import[1].CopyFrom(helper.make_opsetid("ai.onnx.ml", 5))
    onnx.save(model, tmp_path / "model.onnx")
    (want,) = run_onnx_runtime(tmp_path / "model.onnx", g.inputs).values()
    np.testing.assert_allclose(outputs_of(tmp_path / "model.onnx", x)[0], want, atol=1e-5)


def test_a_plan_shows_nothing_of_its_trees_but_their_rounded_size(tercet, tmp_path):
    def plan_for(*tree):
        g = Graph(18)
        stump(g, g.batch(2), *tree)
        assert g.compile(tercet, tmp_path).returncode == 0
        return (tmp_path / "plan.json").read_text()

    assert plan_for("BRANCH_LT", 31337.0) == plan_for("BRANCH_EQ", 0.0, 1)


def test_a_tree_with_a_cycle_is_refused(tmp_path):
    g = Graph(18)
    stump(g, g.batch(2), "BRANCH_LT", 1.0)
    next(x for x in g.nodes[0].attribute if x.name == "nodes_truenodeids").ints[0] = 0
    onnx.save(g.model(), tmp_path / "model.onnx")
    with pytest.raises(RefusedError, match="cycle"):
        Model.load(tmp_path / "model.onnx")


@pytest.fixture(scope="module")
def customers(tmp_path_factory):
    """A pipeline with missing numbers, texts and labels, its file, and rows for it."""
    x, score = rows_in_their_units(300, 4, missing=0.1)
    frame = pd.DataFrame({"age": x[:, 0], "income": x[:, 1], "children": np.arange(300) % 3})
    frame["city"] = np.array(["Köln", "東京", "=Oslo"], object)[np.digitize(score, [0, 1]) - 1]
    steps = compose.make_column_transformer(
        (impute.SimpleImputer(), ["age", "income"]),
        (preprocessing.OneHotEncoder(handle_unknown="ignore"), ["city"]),
        (
            preprocessing.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
            ["city"],
        ),
        (preprocessing.OneHotEncoder(), ["children"]),
    )
    model = pipeline.make_pipeline(steps, classifiers(5)["forest"])
    model.fit(frame, np.where(score > 0.5, "große Gefahr", "-none"))
    kinds = [FloatTensorType, FloatTensorType, Int64TensorType, StringTensorType]
    types = [(name, kind([None, 1])) for name, kind in zip(frame, kinds, strict=True)]
    path = tmp_path_factory.mktemp("customers") / "model.onnx"
    onnx.save(to_onnx(model, initial_types=types), path)
    frame.loc[0, "city"] = "Atlantis"
    return model, path, frame[:30]


def test_a_pipeline_takes_a_csv_file_with_gaps_and_texts(shell, customers):
    model, path, frame = customers
    frame.to_csv(shell / "rows.csv", sep=";", na_rep="NA", index=False)
    shell.succeed("run", path, "--input", "rows.csv", "--output", "output_label=labels.csv")
    labels = pd.read_csv(shell / "labels.csv", header=None)[0]
    assert labels.tolist() == [x.replace("-", "'-") for x in model.predict(frame)]
    shell.succeed("check", path, "--input", "rows.csv")


def test_a_served_pipeline_answers_with_texts(customers):
    model, path, frame = customers
    inputs = {name: frame[[name]].to_numpy() for name in frame}
    with tercet.LocalCluster() as cluster, cluster.connect() as session:
        session.serve("risk", Model.load(path))
        assert (
            session.query("risk", inputs)["output_label"].tolist() == model.predict(frame).tolist()
        )
        with pytest.raises(RangeError):
            session.query("risk", inputs | {"children": inputs["children"] + 3})


def test_encoders_agree_with_onnx_runtime(tercet, tmp_path):
    g = Graph(18)
    numbers = g.given(np.int64([[3, 7], [-1, 4]]))
    g("OneHotEncoder", numbers, cats_int64s=[7, 3, 5], **ML)
    g("Imputer", numbers, imputed_value_int64s=[10, 20], replaced_value_int64=-1, **ML)
    gaps = g.given(np.float32([[1.5, np.nan], [np.nan, -2e6]]))
    g("Imputer", gaps, imputed_value_floats=[0.25], replaced_value_float=np.nan, **ML)
    g("Imputer", g.input(2, 2), imputed_value_floats=[9.0], replaced_value_float=0.0, **ML)
    g.check(tercet, tmp_path)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
def test_support_vector_machines(tmp_path, kernel):
    x, score = rows_in_their_units(120, 5)
    x = x[:, [0, 1, 3]] if kernel == "rbf" else np.float32(preprocessing.scale(x[:, [0, 1, 3]]))
    for model, y in [
        (svm.SVR(kernel=kernel), score),
        (svm.SVC(kernel=kernel), score > 0),
        (svm.SVC(kernel=kernel, probability=True), score > 0),
        (svm.SVC(kernel=kernel, probability=True), np.digitize(score, [-0.5, 0.3, 1])),
    ]:
        path = exported(model.fit(x, y * 1), x, tmp_path)
        got, want = outputs_of(path, x[:40]), list(run_onnx_runtime(path, {"X": x[:40]}).values())
        np.testing.assert_allclose(got[0].ravel(), model.predict(x[:40]), atol=1e-4)
        np.testing.assert_allclose(got[-1], want[-1], atol=5e-3 if len(got) > 1 else 1e-3)
