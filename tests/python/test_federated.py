"""Federated rounds from Python. tests/worker/rounds_test.cpp has the workers' rules."""

import copy
import re
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
import torch
from command_support import output_of

import tercet
from tercet.federated import Federation, apply_difference, arrays_of, assign, difference

CLINICS = ["north", "south", "east"]
EXAMPLE = Path(__file__).parents[2] / "examples/federated_learning.py"


@pytest.mark.parametrize("settings", [{}, {"ring_bits": 100, "guard": True, "rounding": "exact"}])
def test_modules_are_averaged_as_in_the_clear(settings):
    torch.manual_seed(9)
    model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2))
    with tercet.LocalCluster(["lead", *CLINICS], **settings) as cluster:
        lead = Federation(cluster.connect("lead"), "study")
        lead.open(model, CLINICS, minimum=3)
        trained = []
        for samples, name in enumerate(CLINICS, 1):
            federation, own = Federation(cluster.connect(name), "study"), copy.deepcopy(model)
            round = federation.fetch()
            assign(own, round.model)
            own(torch.randn(8, 3)).square().sum().backward()
            torch.optim.SGD(own.parameters(), 0.1).step()
            federation.report(round, difference(own, round.model), samples)
            trained.append(own.state_dict())
        assert lead.status().reported == CLINICS
        assign(model, apply_difference(model, lead.close()))
    for name, value in model.state_dict().items():
        if value.is_floating_point():
            wanted = sum(n * state[name] for n, state in enumerate(trained, 1)) / 6
            torch.testing.assert_close(value, wanted, atol=1e-6, rtol=1e-6)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_a_difference_is_exact_in_every_floating_type(dtype):
    model = torch.nn.Linear(50, 1).to(dtype)
    start, before = arrays_of(model), model.weight.double().clone()
    with torch.no_grad():
        model.weight += 0.001
    change = difference(model, start)
    assert (change["weight"] == (model.weight.double() - before).detach().numpy()).all()
    assign(model, start)
    assert torch.equal(model.weight.double(), before)
    with pytest.raises(tercet.RefusedError, match=r"bias is \(1,\) in the model, and missing"):
        assign(model, {"weight": start["weight"] + 1})
    assert torch.equal(model.weight.double(), before)


def test_keras_models_of_one_shape_exchange_their_weights():
    first, second = (keras.Sequential([keras.Input((2,)), keras.layers.Dense(3)]) for _ in range(2))
    assign(second, apply_difference(second, difference(first, second)))
    np.testing.assert_allclose(second.get_weights()[0], first.get_weights()[0], atol=1e-7)


def test_the_example_matches_averaging_in_the_clear():
    lines = output_of(sys.executable, EXAMPLE, "--rounds=2").splitlines()
    assert all("16 of 20 clients" in line for line in lines[:-1])
    private, clear = map(float, re.findall(r"([\d.]+)%", lines[-1]))
    assert private > 65 and abs(private - clear) <= 0.5


def test_noise_protects_an_average_and_operators_can_demand_it():
    clients, model = ["a", "b", "c"], {"w": np.zeros(20_000)}
    limits = {"least_noise_multiplier": 0.001}
    with tercet.LocalCluster(["lead", *clients], limits=limits) as cluster:
        lead = Federation(cluster.connect("lead"), "study")
        with pytest.raises(tercet.RefusedError, match="least_noise_multiplier"):
            lead.open(model, clients, 3)
        lead.open(model, clients, 3, largest_norm=2, noise_multiplier=0.002)
        for client, size, samples in zip(clients, [100, 0.001, 0], [1, 5000, 3], strict=True):
            own = Federation(cluster.connect(client), "study")
            own.report(own.fetch(), {"w": np.full(20_000, float(size))}, samples)
        average = lead.close()["w"]
        np.testing.assert_array_equal(lead.close()["w"], average)
    assert average.mean() == pytest.approx((2 / np.sqrt(20_000) + 0.001) / 3, rel=0.02)
    assert average.std() == pytest.approx(np.sqrt(2) * 2 * 0.002 / 3, rel=0.05)
