"""A Keras model as an ONNX file, by Keras's own export."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import keras

from tercet._errors import RefusedError


@contextmanager
def exported(model: Any) -> Iterator[Path]:
    """The file holds the weights in the clear, so it lies in a private folder, and not for long."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        try:
            _call_once(model)
            with _without_loops_or_captures(model):
                model.export(str(path), format="onnx", verbose=False)
            _name_the_batch(path)
        except ImportError as error:
            raise RefusedError(f"{error}; run `pip install 'tercet[keras]'`") from error
        except ValueError as error:
            raise RefusedError(
                f"Keras cannot export the model: {error}. Start it with a keras.Input in which "
                "only the batch size is None"
            ) from error
        yield path


def _call_once(model: Any) -> None:
    """Keras exports only a model that has been called."""
    graph = getattr(model, "_functional", model)
    if hasattr(graph, "input"):
        model(keras.tree.map_structure(_zeros_like, graph.input))


def _zeros_like(port: Any) -> Any:
    return keras.ops.zeros([size or 1 for size in port.shape], port.dtype)


@contextmanager
def _without_loops_or_captures(model: Any) -> Iterator[None]:
    """A plan has no loop. And TensorFlow would make an input of a tensor that a layer keeps beside
    its variables, as Normalization does."""
    with ExitStack() as stack:
        for layer in model._flatten_layers():
            changes: dict[str, Any] = (
                {"unroll": True} if isinstance(layer, keras.layers.RNN) else {}
            )
            if keras.backend.backend() == "tensorflow":
                kept = {k: x for k, x in vars(layer).items() if type(x).__name__ == "EagerTensor"}
                changes.update({name: tensor.numpy() for name, tensor in kept.items()})
            stack.callback(vars(layer).update, {name: vars(layer)[name] for name in changes})
            vars(layer).update(changes)
        yield


def _name_the_batch(path: Path) -> None:
    """The export gives each input's first axis a name of its own."""
    import onnx

    model = onnx.load(path, load_external_data=False)
    for port in [*model.graph.input, *model.graph.output]:
        for first in port.type.tensor_type.shape.dim[:1]:
            if first.dim_param:
                first.dim_param = "batch"
    onnx.save(model, path)
