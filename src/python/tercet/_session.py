from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from tercet import _core
from tercet._array import SecretArray
from tercet._clear import (
    Array,
    File,
    is_keras_model,
    is_torch_module,
    is_torch_tensor,
    to_arrays,
    to_names,
    to_numpy,
)
from tercet._generation import Decoder, Generator
from tercet._model import Model
from tercet._numpy.missing import ArrayWithNaN
from tercet._plan import Plan
from tercet._records import Answer, Dataset, Settings, Statistics
from tercet._tables.sources import PublishedTable, clear_columns, search_tables
from tercet._tables.table import Table
from tercet._values import as_operand, get

Names = str | Sequence[str]


class Session:
    """A client's view of the workers that compute for it. docs/workers.md has their rules.

    It lasts until `close`, or until it and all its secrets are gone. Threads that share it take
    turns.
    """

    __module__ = "tercet"

    def __init__(self, core: _core.Session) -> None:
        self._core = core

    @classmethod
    def local(cls, protocol: str = "beaver", **settings: Any) -> Self:
        """Runs every role in this process, with the protocol's real messages, for developing and
        measuring. It keeps nothing from this program. `settings` are those of `Settings`."""
        return cls(_core.Session.local(Settings(protocol, **settings)._to_core()))

    @classmethod
    def connect(cls, session: File, key: File) -> Self:
        """Reaches the workers of a session file, as the client with that private key."""
        return cls(_core.Session.connect(session, key))

    @classmethod
    def join(cls, session: File, role: str, key: File, *, listen: str = "") -> Self | None:
        """Takes a role in a joint session, in which every holder runs the same program over TLS.

        `share` then reads its values only at their `owner`, by default the first holder, and `get`
        opens a secret to all holders. At the provider, which runs no program, it returns None once
        the holders have finished.
        """
        core = _core.Session.join(session, role, key, listen)
        return None if core is None else cls(core)

    @property
    def settings(self) -> Settings:
        return Settings._of(self._core.settings())

    @property
    def holders(self) -> list[str]:
        """In a local session they are "alice", "bob", "carol" and so on."""
        return self._core.holders()

    @property
    def name(self) -> str:
        """What the workers call this client."""
        return self._core.name()

    def share(self, value: Any, owner: str = "", *, allow_nan: bool = False) -> Any:
        """Splits a value into shares, or has its worker share one that was sent.

        A PyTorch tensor gives one on the device "tercet", and a PyTorch module is shared in place
        and returned. A `Model` or a Keras model gives a `Model`, a `Decoder` a `Generator`, and
        anything else a `SecretArray`. A dictionary of these, such as a tokenizer's output, gives a
        dictionary. In a local or joint session the value is an input of the holder `owner`.

        With `allow_nan`, an array may have NaN, and is then for NumPy's `nan` reductions.
        """
        if allow_nan:
            return ArrayWithNaN.of(to_numpy(value), lambda array: self.share(array, owner))
        if isinstance(value, Decoder):
            return Generator(value._core.share(self._core))
        if isinstance(value, Mapping):
            return {name: self.share(item, owner) for name, item in value.items()}
        if isinstance(value, Model) or is_keras_model(value):
            return Model._of(value)._placed(
                lambda model: model.share(self._core, owner), self._core
            )
        if is_torch_module(value):
            owner = owner or self.holders[0]  # where models belong, apart from their inputs
        return _place(value, lambda array: self._core.share(array, owner), self._core.share_private)

    def table(
        self,
        rows: Any,
        types: Mapping[str, str] | None = None,
        *,
        capacity: int = 0,
        person: str = "",
        most_rows: int = 1,
        owner: str = "",
    ) -> Table:
        """Shares a data frame, a pyarrow table, or the columns of a file that `types` names.

        `types` gives columns narrower types than their dtypes, which makes keys cheaper. Without a
        `capacity`, the number of rows is public. Noise needs `person`, the column that tells people
        apart, and the `most_rows` of each.
        """
        options = _core.TableOptions(capacity, person, most_rows, owner)
        columns = clear_columns(rows, types or {})
        return Table(_core.Table.share(self._core, columns, options), self._core)

    def published(self, name: str) -> Table:
        """The table that a worker publishes, by "WORKER/NAME"."""
        worker, _, table = name.rpartition("/")
        return Table(_core.Table.published(self._core, worker, table), self._core)

    def tables(self, *words: str) -> list[PublishedTable]:
        """The same as `search`, for tables."""
        return search_tables(self._core, list(words))

    def send(self, value: Any, worker: str) -> Any:
        """Gives a value in the clear to one holder, which computes on it alone.

        It takes what `share` does. A secret moves there, if its owners allow, and not through here.
        """
        if isinstance(value, Mapping):
            return {name: self.send(item, worker) for name, item in value.items()}
        if isinstance(value, Model) or is_keras_model(value):
            return Model._of(value)._placed(
                lambda model: model.send(self._core, worker), self._core, worker
            )
        return _place(
            value,
            lambda array: self._core.send(array, [worker]),
            lambda tensor: self._core.move(tensor, worker),
        )

    def get(self, value: Any) -> Any:
        """The same as `tercet.get`."""
        return get(value)

    def compute(self, *values: Any) -> None:
        """Runs what has been recorded for these secrets now, and opens nothing."""
        self._core.compute([_tensor_of(value) for value in values])

    def search(self, *words: str) -> list[Dataset]:
        """The published data that has each word as a tag, or in its name or description."""
        return [
            Dataset(
                x.worker, x.name, x.version, x.description, x.tags, SecretArray(x.tensor), x.columns
            )
            for x in self._core.search(list(words))
        ]

    def run(self, plan: Plan, inputs: Mapping[str, Any] | None = None) -> dict[str, Array]:
        """All its outputs. At real workers, an input that is not given is published data."""
        return plan._decoded(self._core.run(plan._core, to_arrays(inputs)))

    def propose(self, plan: Plan) -> Plan:
        """The plan, tied to this committee, client and data. Owners approve its `sha256`."""
        return Plan(self._core.propose(plan._core))

    def save(self, name: str, secrets: Mapping[str, Any], readers: Names = ()) -> None:
        """Has the workers keep shares across sessions and restarts."""
        self._core.save(name, {k: _tensor_of(x) for k, x in secrets.items()}, to_names(readers))

    def load(self, name: str) -> dict[str, SecretArray]:
        return {key: SecretArray(tensor) for key, tensor in self._core.load(name).items()}

    def serve(
        self, name: str, program: Any, state: Mapping[str, Any] | None = None, clients: Names = ()
    ) -> None:
        """Has the workers keep a model, or a plan with shares for some inputs, for `query`. A
        `Decoder` is kept for `generator`.

        Serving a name again makes its next version, which keeps its clients unless some are given.
        """
        if isinstance(program, Plan):
            shared = {key: _tensor_of(self.share(x)) for key, x in (state or {}).items()}
            self._core.serve(name, program._core, shared, to_names(clients))
        elif state is not None:
            raise TypeError("serve: a model has its weights, and takes no `state`")
        else:
            model = program if isinstance(program, Decoder) else Model._of(program)
            model._core.serve(self._core, name, to_names(clients))

    def query(self, name: str, inputs: Mapping[str, Any]) -> Answer:
        """Shares the inputs of what is served, and gets the only copy of its outputs."""
        return Answer(*self._core.query(name, to_arrays(inputs)))

    def generator(self, name: str) -> Generator:
        """Continues texts with the `Decoder` that is served under that name."""
        return Generator(_core.Generator.served(self._core, name))

    def rollback(self, name: str, version: int = 0) -> None:
        """Serves the version before again, or the `version` that was rolled back."""
        self._core.rollback(name, version)

    def saved(self) -> list[str]:
        """The names that this client may load or query."""
        return [saved.name for saved in self._core.saved()]

    def refresh(self, name: str) -> None:
        """Replaces saved shares with fresh ones."""
        self._core.refresh(name)

    def erase(self, name: str) -> None:
        self._core.erase(name)

    def statistics(self) -> Statistics:
        """The sum of everything that the session has done."""
        return Statistics._of(self._core.statistics())

    def close(self) -> None:
        """The workers free its secrets, and later calls are refused."""
        self._core.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Session of {', '.join(self.holders)} under {self.settings.protocol}>"


def _tensor_of(value: Any) -> _core.Tensor:
    array = as_operand(value)
    if not isinstance(array, SecretArray):
        raise TypeError(f"this takes secrets, not a clear {type(value).__name__}; `share` it first")
    return array._tensor


def _place(
    value: Any,
    clear: Callable[[Array], _core.Tensor],
    secret: Callable[[_core.Tensor], _core.Tensor],
) -> Any:
    if is_torch_module(value):
        from tercet._torch import device

        return device.replace_all(value, lambda tensor: _place(tensor, clear, secret))
    known = as_operand(value)
    is_secret = isinstance(known, SecretArray)
    if is_torch_tensor(value):
        from tercet._torch import device

        placed = secret(known._tensor) if is_secret else clear(to_numpy(device.finite(value)))
        return device.wrap(SecretArray(placed), value)
    return SecretArray(secret(known._tensor) if is_secret else clear(to_numpy(value)))
