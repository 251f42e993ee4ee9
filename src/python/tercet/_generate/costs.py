"""What each step of a text has cost."""

import time
from dataclasses import dataclass
from statistics import fmean

from tercet._session import Session


@dataclass(frozen=True)
class Cost:
    seconds: float
    rounds: float
    """It is 0 for a client whom the workers do not tell."""
    bytes: float

    def __str__(self) -> str:
        traffic = f", {self.bytes / 1e6:,.1f} MB, {self.rounds:,.0f} rounds" if self.rounds else ""
        return f"{self.seconds:.2f} s{traffic}"


class Costs:
    """The prompt's, and then each token's."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._before = time.perf_counter(), session.statistics()
        self.steps: list[Cost] = []

    def end_step(self) -> None:
        (start, earlier), self._before = (
            self._before,
            (time.perf_counter(), self._session.statistics()),
        )
        spent = self._before[1] - earlier
        phases = spent.input, spent.compute, spent.output
        rounds, sent = sum(x.rounds for x in phases), sum(x.total_bytes for x in phases)
        self.steps.append(Cost(self._before[0] - start, rounds, sent))

    def summary(self, prompt_length: int) -> str:
        """The first token stands apart, since it masks the weights that the prompt did not use."""
        prompt, *tokens = self.steps
        lines = [f"The prompt of {prompt_length} tokens: {prompt}"]
        if tokens:
            lines.append(f"The first token: {tokens[0]}")
        if later := tokens[1:]:
            mean = Cost(*(fmean(vars(x)[name] for x in later) for name in vars(prompt)))
            rate = f"{1 / mean.seconds:.2f} tokens a second"
            lines.append(f"Each of the next {len(later)}: {mean}, {rate}")
        return "\n".join(lines)
