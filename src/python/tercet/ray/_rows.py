"""Which rows of a job belong to which shard."""

from collections.abc import Mapping

import numpy as np

from tercet import _core
from tercet._clear import Array
from tercet._errors import RefusedError
from tercet._plan import Plan
from tercet._records import Port


def _factors(ports: list[Port]) -> dict[str, int]:
    """For each port that has the batch's rows, how many of its own make one."""
    firsts = {port.name: port.shape[0] for port in ports if port.shape}
    return {
        name: size.factor
        for name, size in firsts.items()
        if isinstance(size, _core.Batch) and size.name == "batch"
    }


def rows_in(plan: Plan, role: str, inputs: Mapping[str, Array]) -> int | None:
    """None if this role brings no rows. It refuses a plan that cannot be split."""
    factors = _factors(plan.inputs)
    if not factors or not plan._core.has_independent_rows():
        raise RefusedError(
            "the plan cannot be split, which needs an open batch on the first axis, and rows that "
            "are computed without each other; run it with tercet.Party"
        )
    wanted = sorted(port.name for port in plan.inputs if port.roles == (role,))
    if sorted(inputs) != wanted:
        raise RefusedError(f"the plan gives {role} the inputs {wanted}, not {sorted(inputs)}")
    counts = {divmod(len(np.atleast_1d(x)), factors[k]) for k, x in inputs.items() if k in factors}
    if len(counts) > 1 or any(left for _, left in counts):
        raise RefusedError(f"the inputs of {role} must all have the same number of rows")
    return next((count for count, _ in counts), None)


class Rows:
    def __init__(self, plan: Plan, count: int, shards: int) -> None:
        self.count, self.shards = count, max(min(shards, count), 1)
        self._inputs, self._outputs = _factors(plan.inputs), _factors(plan.outputs)

    def common(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """What every shard takes whole, such as weights."""
        return {name: x for name, x in inputs.items() if name not in self._inputs}

    def part(self, inputs: Mapping[str, Array], shard: int) -> dict[str, Array]:
        start, stop = (self.count * i // self.shards for i in (shard, shard + 1))
        factors = {name: factor for name, factor in self._inputs.items() if name in inputs}
        return {name: inputs[name][start * k : stop * k] for name, k in factors.items()}

    def joined(self, parts: list[dict[str, Array]]) -> dict[str, Array]:
        return {
            name: np.concatenate([part[name] for part in parts]) if name in self._outputs else first
            for name, first in parts[0].items()
        }
