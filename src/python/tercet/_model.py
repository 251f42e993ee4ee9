from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tercet import _core
from tercet._array import SecretArray, operands
from tercet._clear import (
    Array,
    File,
    is_keras_model,
    is_secret_torch_tensor,
    to_input,
    to_names,
    to_numpy,
    to_texts,
)
from tercet._errors import RefusedError
from tercet._plan import call, current_builder
from tercet._records import Port
from tercet._values import to_torch

_BITS_FOR_SMALL_FLOATS = 64


class SecretTexts(SecretArray):
    """A model's labels. Its last axis has their bytes, and `get` gives them as `str`."""

    __slots__ = ()

    def get(self) -> Array:
        return to_texts(super().get())


def _encoded(port: _core.Port, value: Any) -> Any:
    if not port.is_encoded:
        return value
    if not isinstance(value, SecretArray):
        array = port.encode(to_input(value))
        return array.astype(port.dtype) if array.dtype.kind == "f" else array
    if value._session is not None:
        value._session.ask_for_precision(_BITS_FOR_SMALL_FLOATS)
    return SecretArray(port.encode_shared(value.astype(port.dtype)._tensor))


class Model:
    """An ONNX or Keras model. The one that `Session.share` or `send` gives can be called.

    docs/models.md says what runs, and which of its tensors are secret.
    """

    __module__ = "tercet"

    def __init__(self, core: _core.Model) -> None:
        self._core = core
        self._session: _core.Session | None = None  # which it keeps alive
        self._worker: str | None = None

    @classmethod
    def load(
        cls,
        path: File,
        *,
        make_secret: Sequence[str] = (),
        make_public: Sequence[str] = (),
        dimensions: Mapping[str, int] | None = None,
    ) -> Model:
        """Reads an ONNX file. `dimensions` fixes symbolic sizes, of which one may stay open."""
        names = to_names(make_secret), to_names(make_public)
        return cls(_core.Model.load(path, *names, dict(dimensions or {})))

    @classmethod
    def from_keras(cls, model: Any) -> Model:
        """Exports a Keras 3 model, as it predicts. Only its batch size may be open."""
        from tercet._keras import exported

        with exported(model) as path:
            return cls.load(path)

    @property
    def inputs(self) -> list[Port]:
        return [Port._of(port) for port in self._core.inputs()]

    @property
    def outputs(self) -> list[Port]:
        return [Port._of(port) for port in self._core.outputs()]

    def declare(self, owner: str) -> Model:
        """Inside a function that `tercet.plan` records: a model that can be called there, whose
        weights are inputs of `owner`."""
        builder = current_builder.get()
        if builder is None:
            raise RefusedError("declare belongs in a function that tercet.plan decorates")
        return Model(self._core.declare(builder, owner))

    def weights(self, owner: str) -> dict[str, Array]:
        """The values of the inputs that `declare` made, for `Session.run` or `Party.run`."""
        return self._core.weights(owner)

    def __call__(self, *args: Any, **named: Any) -> Any:
        """Its one output, or else a dictionary of them, as secrets. A shared model shares clear
        inputs. Secret PyTorch tensors give PyTorch tensors, which have no gradient."""
        ports = self._core.inputs()
        is_encoded = any(port.is_encoded for port in ports)
        record = self._core.apply_encoded if is_encoded else self._core.apply
        results = call(record, self.inputs, self.outputs, args, named, self._encoded)
        for port in self._core.outputs():
            if port.is_encoded and isinstance(results, dict):
                results[port.name] = SecretTexts(results[port.name]._tensor)
            elif port.is_encoded:
                results = SecretTexts(results._tensor)
        if not any(map(is_secret_torch_tensor, [*args, *named.values()])):
            return results
        if isinstance(results, dict):
            return {name: to_torch(result) for name, result in results.items()}
        return to_torch(results)

    def predict(self, x: Any) -> Any:
        """A call as Keras has it: `x` is one input, or a list or dictionary of several."""
        if isinstance(x, Mapping):
            return self(**x)
        return self(*x) if len(self.inputs) > 1 else self(x)

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(x.name for x in ports) for ports in (self.inputs, self.outputs)
        )
        return f"<Model ({inputs}) -> ({outputs})>"

    def _encoded(self, *values: Any) -> list[SecretArray]:
        """Clear inputs are encoded before they are shared, which keeps all their bits."""
        return self._operands(*map(_encoded, self._core.inputs(), values))

    def _operands(self, *values: Any) -> list[SecretArray]:
        if self._session is None or self._worker is not None:
            return operands(*values)
        share = self._session.share
        return [
            x if isinstance(x, SecretArray) else SecretArray(share(to_numpy(x), "")) for x in values
        ]

    @classmethod
    def _of(cls, model: Any) -> Model:
        if isinstance(model, Model):
            return model
        if not is_keras_model(model):
            raise TypeError(
                f"this takes a tercet.Model or a Keras model, not a {type(model).__name__}"
            )
        return cls.from_keras(model)

    def _placed(
        self,
        place: Callable[[_core.Model], _core.Model],
        session: _core.Session,
        worker: str | None = None,
    ) -> Model:
        placed = Model(place(self._core))
        placed._session, placed._worker = session, worker
        return placed
