"""TensorFlow's tensors and Keras's models, against Keras in the clear."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

import tercet

RANDOM = np.random.default_rng(8)


def built(shape, *stack):
    """With every weight random, so that none can be left out unnoticed."""
    model = keras.Sequential([keras.Input(shape), *stack])
    for weight in model.weights:
        values = RANDOM.uniform(-0.5, 0.5, weight.shape)
        weight.assign(values + 1 if "variance" in weight.name else values)
    return model, RANDOM.normal(size=(3, *shape)).astype(np.float32)


def assert_predicts(secret, model, x, place=lambda x: x):
    np.testing.assert_allclose(tercet.get(secret.predict(place(x))), model(x), atol=1e-3)


@pytest.fixture(scope="module")
def cnn():
    model, x = built(
        (12, 12, 3),
        layers.Rescaling(0.5), layers.Conv2D(4, 3, padding="same"), layers.BatchNormalization(),
        layers.ReLU(), layers.MaxPooling2D(), layers.SeparableConv2D(6, 3, activation="relu"),
        layers.AveragePooling2D(2), layers.Flatten(), layers.Dropout(0.5),
        layers.Dense(5, activation="softmax"),
    )  # fmt: skip
    return model, x, tercet.Model.from_keras(model)


def test_a_cnn_predicts_on_shares_and_at_a_worker(session, cnn):
    model, x, exported = cnn
    assert_predicts(session.share(exported), model, x, lambda x: session.share(tf.constant(x)))
    assert_predicts(session.send(exported, "bob"), model, x, lambda x: session.send(x, "bob"))


@pytest.mark.parametrize(
    "stack",
    [
        lambda: [layers.LSTM(4, return_sequences=True), layers.GRU(3)],
        lambda: [layers.Bidirectional(layers.SimpleRNN(4)), layers.Dense(2, activation="tanh")],
        lambda: [
            layers.Normalization(mean=[1, 2, 3], variance=[4, 5, 6]),
            layers.Conv1D(4, 2, strides=2, padding="same"),
            layers.LayerNormalization(),
            layers.GroupNormalization(2),
            layers.GlobalAveragePooling1D(),
        ],
    ],
)
def test_recurrent_and_normalising_layers(stack):
    model, x = built((5, 3), *stack())
    assert_predicts(tercet.Session.local(frac_bits=20).share(model), model, x)
    assert not any(getattr(layer, "unroll", False) for layer in model.layers)


def test_a_model_with_several_inputs_keeps_its_weights_out_of_the_plan():
    inputs = [keras.Input((2,), name=name) for name in ("left", "right")]
    dense = layers.Dense(
        1,
        kernel_initializer=keras.initializers.Constant(0.3125),
        bias_initializer=keras.initializers.Constant(0.4375),
    )
    model = keras.Model(inputs, dense(layers.Concatenate()(inputs)))
    exported, x = tercet.Model.from_keras(model), [np.ones((3, 2), np.float32)] * 2
    assert_predicts(tercet.Session.local().share(exported), model, x)

    @tercet.plan(*[tercet.Input((None, 2), "bob")] * 2, recipients="bob")
    def score(left, right):
        return exported.declare("alice")(left, right)

    assert "3125" not in score.to_json() and "4375" not in score.to_json()


def test_tensors_and_variables_are_shared_and_sent(session):
    x = session.share(tf.Variable([1.0, 2.0])) + session.share(keras.Variable([3.0, 4.0]))
    assert x.get().tolist() == [4, 6]
    assert session.send(tf.constant([1.5], tf.bfloat16), "alice").get().tolist() == [1.5]


def test_a_model_without_a_shape_is_explained():
    with pytest.raises(tercet.RefusedError, match="keras.Input"):
        tercet.Session.local().share(keras.Sequential([layers.Dense(1)]))
