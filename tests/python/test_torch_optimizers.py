"""The schedules and state of Adam and RMSprop, and clipping, against PyTorch on the CPU."""

import copy

import pytest
import torch

import tercet

GRADIENT = torch.tensor([2.0**-9, 0.125, -1, 20])


class Run:
    """One weight and its optimiser."""

    def __init__(self, place=lambda x: x, kind=torch.optim.Adam, lr=0.1, **options):
        self.place, self.model = place, place(torch.nn.ParameterList([torch.zeros(4)]))
        self.optimizer = kind(self.model.parameters(), lr, **options)

    def steps(self, numbers, betas=None):
        for number in numbers:
            if betas:
                self.optimizer.param_groups[0]["betas"] = betas(number)
            self.model[0].grad = self.place(GRADIENT * (1 + number % 3))
            self.optimizer.step()
        return self

    def weight(self):
        weight = self.model[0].detach()
        return weight if weight.is_cpu else tercet.get(weight)

    def take_state(self, other):
        """Tensor by tensor, through the clear."""
        saved = other.optimizer.state_dict()
        moments = {k: x if x.is_cpu else tercet.get(x) for k, x in saved["state"][0].items()}
        state = {k: x.clone() if k == "step" else self.place(x) for k, x in moments.items()}
        self.optimizer.load_state_dict({**saved, "state": {0: state}})
        return self


def sharing(bits):
    return tercet.Session.local(ring_bits=64 if bits <= 20 else 4 * bits, frac_bits=bits).share


def assert_close(got, expected):
    torch.testing.assert_close(got, expected, atol=2e-3, rtol=0)


@pytest.mark.parametrize("amsgrad", [False, True])
def test_adam_follows_betas_that_change(amsgrad):
    def betas(number):
        return (0.95, 0.9, 0.8)[number % 3], (0.999, 0.95)[number % 2]

    runs = Run(sharing(20), amsgrad=amsgrad), Run(amsgrad=amsgrad)
    assert_close(*(run.steps(range(8), betas).weight() for run in runs))


@pytest.mark.parametrize("amsgrad", [False, True])
@pytest.mark.parametrize("bits", [None, 20, 32])
def test_adam_goes_on_from_its_state_on_the_cpu_or_at_another_precision(bits, amsgrad):
    first = Run(sharing(20), amsgrad=amsgrad).steps(range(4))
    then = (Run(sharing(bits)) if bits else Run()).take_state(first).steps(range(4, 7))
    assert_close(first.weight() + then.weight(), Run(amsgrad=amsgrad).steps(range(7)).weight())


RMSPROP_OPTIONS = [
    {},
    {"centered": True, "momentum": 0.5, "alpha": 0.9, "maximize": True},
    {"eps": 1e-2, "weight_decay": 0.1},
]


@pytest.mark.parametrize("options", RMSPROP_OPTIONS)
@pytest.mark.parametrize("bits", [None, 20, 32])
def test_rmsprop_follows_pytorchs_and_goes_on_from_its_state(bits, options):
    options = {"kind": torch.optim.RMSprop, "lr": 0.01, **options}
    first, clear = Run(sharing(20), **options).steps(range(4)), Run(**options).steps(range(4))
    assert_close(first.weight(), clear.weight())
    then = (Run(sharing(bits), **options) if bits else Run(**options)).take_state(first)
    with torch.no_grad():
        then.model[0].copy_(first.weight())
    assert_close(then.steps(range(4, 7)).weight(), clear.steps(range(4, 7)).weight())


def test_rmsprop_takes_secret_and_clear_parameters_together():
    share = sharing(20)
    weights = [torch.zeros(4, requires_grad=True), share(torch.zeros(4, requires_grad=True))]
    weights[0].grad, weights[1].grad = GRADIENT, share(GRADIENT)
    torch.optim.RMSprop(weights).step()
    assert_close(weights[0].detach(), -0.1 * GRADIENT.sign())
    assert_close(tercet.get(weights[1].detach()), weights[0].detach())


def test_a_secret_state_loads_as_it_is():
    share = sharing(20)
    first, then = Run(share).steps(range(4)), Run(share)
    then.optimizer.load_state_dict(copy.deepcopy(first.optimizer.state_dict()))
    assert_close(first.weight() + then.steps([4]).weight(), Run().steps(range(5)).weight())


def test_pytorchs_state_is_converted_in_the_clear_and_refused_on_shares():
    run = Run().steps(range(4))
    with pytest.raises(tercet.RefusedError, match="before you share the model"):
        Run(sharing(20)).take_state(run).steps([4])
    run.place = sharing(20)
    run.place(run.model)
    assert_close(run.steps(range(4, 7)).weight(), Run().steps(range(7)).weight())
    run.place = lambda x: x
    tercet.get(run.model)
    with pytest.raises(tercet.RefusedError, match="state is secret"):
        run.steps([7])


def test_a_large_norm_is_clipped_exactly_or_is_a_range_error():
    def clipped(session, size):
        weight = session.share(torch.zeros(2, requires_grad=True))
        weight.grad = session.share(torch.tensor([0.6, -0.8]) * size)
        torch.nn.utils.clip_grad_norm_(weight, 0.1)
        return tercet.get(weight.grad).tolist()

    expected = pytest.approx([0.06, -0.08], abs=1e-4)
    assert clipped(tercet.Session.local(frac_bits=16, guard=True), 1e4) == expected
    assert clipped(tercet.Session.local(ring_bits=128, frac_bits=32, guard=True), 1e8) == expected
    with pytest.raises(tercet.RangeError):
        clipped(tercet.Session.local(range="network", frac_bits=20), 1e4)
