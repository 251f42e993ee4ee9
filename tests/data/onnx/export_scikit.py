#!/usr/bin/env python3
"""Writes scikit-learn's models behind a StandardScaler, with skl2onnx's defaults.

The tests read the files, so that they need neither package.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np
import onnx
from skl2onnx import to_onnx
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

# Features of very different sizes, as a rate, an age and a price have.
CENTERS, SPREADS = [0.5, 40, 3e6], [0.25, 12, 1e6]


def main() -> None:
    standard = np.random.default_rng(0).normal(size=(200, 3))
    features = standard * SPREADS + CENTERS
    amount = standard @ [1, -0.5, 0.8]
    two, three = np.where(amount > 0, 7, 3), np.digitize(amount, [-0.6, 0.6]) * 2 + 1
    small = {"hidden_layer_sizes": (4,), "random_state": 0, "max_iter": 5000}
    models = {
        "linear": (LinearRegression(), amount),
        "linear_targets": (Ridge(), np.stack([amount, standard[:, 2]], axis=1)),
        "linear_double": (LinearRegression(), amount),
        "logistic_binary": (LogisticRegression(), two),
        "logistic_classes": (LogisticRegression(), three),
        "logistic_double": (LogisticRegression(), two),
        "logistic_strings": (LogisticRegression(), np.where(amount > 0, "yes", "no")),
        "mlp_regressor": (MLPRegressor(**small), amount),
        "mlp_binary": (MLPClassifier(**small), two),
        "mlp_classes": (MLPClassifier(activation="tanh", **small), three),
        "mlp_strings": (MLPClassifier(**small), np.where(amount > 0, "yes", "no")),
    }
    for name, (estimator, targets) in models.items():
        pipeline = make_pipeline(StandardScaler(), estimator).fit(features, targets)
        sample = features[:1].astype(np.float64 if name.endswith("double") else np.float32)
        onnx.save(to_onnx(pipeline, sample), Path(__file__).parent / f"scikit_{name}.onnx")


if __name__ == "__main__":
    main()
