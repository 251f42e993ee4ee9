"""Programs as they were written for PySyft 0.2."""

import copy

import pytest
import torch
from torch import nn, optim

import tercet.syft as sy

hook = sy.TorchHook(torch)
alice, bob, james = (sy.VirtualWorker(hook, id=name) for name in ("alice", "bob", "james"))
DATA = torch.tensor([[0, 0], [0, 1], [1, 0], [1, 1.0]])
TARGET = torch.tensor([[0], [0], [1], [1.0]])


def assert_close(x, y, tolerance=1e-3):
    assert type(x) in (torch.Tensor, nn.Parameter)
    torch.testing.assert_close(x, y, atol=tolerance, rtol=0)


def fit(model, optimizer, data, target):
    for _ in range(10):
        optimizer.zero_grad()
        loss = ((model(data) - target) ** 2).sum()
        loss.backward()
        optimizer.step()
    return loss


def test_tensors_are_sent_computed_on_and_moved():
    sy.TorchHook(torch)
    x, y = torch.tensor([1, 2, 3]).send(bob), torch.tensor([0.1, 0.2, 1e-6]).send(bob)
    assert (x + x).location == bob == sy.VirtualWorker(hook, id="bob")
    assert (x + x).get().tolist() == [2, 4, 6]
    assert_close((x * y).sqrt().get(), torch.tensor([0.1, 0.4, 3e-6]).sqrt(), 1e-7)
    assert x.move(alice) is x
    assert x.location == alice
    with pytest.raises(RuntimeError, match="different sessions"):
        x + y


def test_a_model_visits_its_data():
    torch.manual_seed(0)
    reference = nn.Linear(2, 1)
    model = reference.copy()
    optimizers = [optim.SGD(x.parameters(), lr=0.1) for x in (reference, model)]
    for worker, rows in ((bob, slice(0, 2)), (alice, slice(2, 4))):
        wanted = fit(reference, optimizers[0], DATA[rows], TARGET[rows])
        data, target = DATA[rows].send(worker), TARGET[rows].send(worker)
        loss = fit(model.send(data.location), optimizers[1], data, target)
        assert model.location == worker
        model.get()
        assert_close(loss.get(), wanted, 1e-5)
    assert_close(model.weight, reference.weight, 1e-5)


@pytest.mark.parametrize("protocol", ["snn", "fss", "falcon"])
def test_a_shared_model_trains(protocol):
    torch.manual_seed(0)
    reference = nn.Sequential(nn.Linear(2, 3), nn.ReLU(), nn.Linear(3, 1))
    model = copy.deepcopy(reference)
    options = {"crypto_provider": james, "protocol": protocol, "requires_grad": True}
    data, target = (x.fix_precision().share(bob, alice, **options) for x in (DATA, TARGET))
    model = model.fix_precision().share(alice, bob, **options)
    loss = fit(model, optim.SGD(model.parameters(), lr=0.05).fix_precision(), data, target)
    wanted = fit(reference, optim.SGD(reference.parameters(), lr=0.05), DATA, TARGET)
    assert_close(loss.get().float_precision(), wanted, 5e-3)
    assert_close(model.get().float_prec()[0].weight, reference[0].weight, 5e-3)


def test_workers_share_their_own_models_for_an_average():
    models = [nn.Linear(2, 1) for _ in range(2)]
    wanted = (models[0].weight + models[1].weight) / 2
    shares = [
        model.send(worker)
        .weight.copy()
        .fix_precision()
        .share(bob, alice, crypto_provider=james)
        .get()
        for model, worker in zip(models, (alice, bob), strict=True)
    ]
    assert "<secret>" in repr(shares[0])
    assert_close((shares[0] + shares[1]).get().float_precision() / 2, wanted)


def test_fixed_precision_follows_operations_and_meets_shares():
    x = torch.tensor([0.5, -1.25]).fix_prec()
    assert x.shape.numel() == 2
    shared = (x + x).share(alice, bob, crypto_provider=james).refresh()
    again = (shared * x - 1).get().share(alice, bob, crypto_provider=james)
    assert_close(again.get().float_prec(), torch.tensor([-0.5, 2.125]))
    assert_close(
        torch.tensor([25]).fix_prec().share(alice, bob).get().float_prec(), torch.tensor([25.0])
    )


@pytest.mark.parametrize(("digits", "bits"), [(1, 16), (3, 16), (6, 20), (9, 30)])
def test_decimal_precision_is_rounded_up_to_bits(digits, bits):
    value = torch.tensor([2.0**-bits, 2.0 ** -(bits + 2), 300], dtype=torch.float64)
    x = value.fix_precision(precision_fractional=digits).share(alice, bob, crypto_provider=james)
    assert x.get().float_precision().tolist() == [2.0**-bits, 0, 300]
    assert (x * x).get().float_precision()[2] == 90_000


@pytest.mark.parametrize("options", [{}, {"dtype": "int"}, {"field": 2**32}, {"field": 2**61 - 1}])
def test_integers_are_shared_as_they_are(options):
    x, y = (
        torch.tensor([n, -n]).share(alice, bob, crypto_provider=james, **options) for n in (25, 5)
    )
    assert (x * y + x).get().tolist() == [150, 100]
    real = torch.tensor([1.5]).fix_prec().share(alice, bob, crypto_provider=james, **options)
    assert (real * real).get().float_prec().item() == 2.25


def test_gradients_are_turned_on():
    x = sy.AutogradTensor().on(torch.tensor([1.0, -2.0]).fix_prec().share(alice, bob, james))
    (x * x).sum().backward()
    assert x.grad.get().float_precision().tolist() == [2, -4]


def test_mistakes_are_named():
    for unfixed in (torch.ones(1), torch.ones(1).send(bob), nn.Linear(1, 1)):
        with pytest.raises(TypeError, match="fix_precision"):
            unfixed.share(alice, bob, crypto_provider=james)
    with pytest.raises(ValueError, match="a crypto provider that is none of them"):
        torch.tensor([1]).share(alice, bob, crypto_provider=bob)
    with pytest.raises(ValueError, match="`get` it first"):
        torch.ones(1).fix_prec().share(alice, bob).float_precision()
    with pytest.raises(AttributeError, match="use tercet.federated"):
        _ = sy.FederatedDataLoader
