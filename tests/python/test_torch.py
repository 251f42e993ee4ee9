"""The PyTorch device from Python, against PyTorch on the CPU."""

import copy
import gc
import io
import math

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import tercet


def cnn(activation=nn.ReLU, pool=nn.MaxPool2d):
    return nn.Sequential(
        nn.Conv2d(1, 4, 3, padding=1, bias=False), nn.BatchNorm2d(4), activation(), pool(2),
        nn.Conv2d(4, 6, 3), activation(), nn.Flatten(), nn.Linear(24, 3),
    )  # fmt: skip


def train(model, optimizer, batches, place=lambda x: x):
    for images, labels in batches:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(place(images)), place(labels)).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()


def assert_same_state(model, reference, tolerance):
    torch.testing.assert_close(model.state_dict(), reference.state_dict(), atol=tolerance, rtol=0)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(8)


# Rounding can decide a near tie of a ReLU or a maximum the other way, and the runs then drift.
@pytest.mark.parametrize(
    ("layers", "tolerance"), [((nn.Tanh, nn.AvgPool2d), 1e-3), ((nn.ReLU, nn.MaxPool2d), 0.02)]
)
def test_a_cnn_trains_as_it_does_in_the_clear(session, layers, tolerance):
    labels = torch.arange(48) % 3
    images = torch.randn(48, 1, 8, 8) + labels.view(-1, 1, 1, 1)
    batches = DataLoader(TensorDataset(images, labels), batch_size=16)
    reference = cnn(*layers)
    model, start = copy.deepcopy(reference), copy.deepcopy(reference)
    optimizers = [torch.optim.SGD(x.parameters(), 0.1, momentum=0.9) for x in (reference, model)]
    assert session.share(model) is model
    for _ in range(3):
        train(reference, optimizers[0], batches)
        train(model, optimizers[1], batches, session.share)
    with torch.no_grad():
        scores = tercet.get(model.eval()(session.share(images)))
    torch.testing.assert_close(scores, reference.eval()(images), atol=10 * tolerance, rtol=0)
    assert_same_state(tercet.get(model), reference, tolerance)
    assert (model[7].weight - start[7].weight).abs().max() > 0.15


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (torch.optim.Adam, {}),
        (torch.optim.Adam, {"amsgrad": True, "weight_decay": 0.1, "maximize": True}),
        (torch.optim.AdamW, {"weight_decay": 0.5}),
        (torch.optim.SGD, {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
    ],
)
def test_stock_optimisers_and_schedulers_agree(kind, options):
    session, reference = tercet.Session.local(frac_bits=20), nn.Linear(4, 3)
    batches = [(torch.randn(8, 4), torch.arange(8) % 3) for _ in range(4)]
    model = session.share(copy.deepcopy(reference))
    for module, place in ((reference, lambda x: x), (model, session.share)):
        optimizer = kind(module.parameters(), 0.05, **options)
        scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.5)
        for _ in range(2):
            train(module, optimizer, batches, place)
            scheduler.step()
    assert_same_state(tercet.get(model), reference, 1e-3)


@pytest.mark.parametrize("name", ["Adagrad", "Adadelta", "RAdam", "NAdam", "Rprop"])
def test_an_optimiser_that_would_be_wrong_is_refused(name):
    session = tercet.Session.local()
    model = session.share(nn.Linear(2, 1))
    model(session.share(torch.ones(1, 2))).sum().backward()
    with pytest.raises(tercet.RefusedError, match=f"{name} would be wrong"):
        getattr(torch.optim, name)(model.parameters()).step()


def test_a_loader_draws_from_secret_tensors():
    session, rows = tercet.Session.local(), torch.arange(12.0).view(6, 2)
    loader = DataLoader(TensorDataset(session.share(rows)), batch_size=4, shuffle=True)
    drawn = tercet.get(torch.cat([batch for (batch,) in loader]))
    assert sorted(drawn.tolist()) == rows.tolist()


def test_a_module_computes_at_a_worker_and_is_then_shared(session):
    reference, x = nn.Sequential(nn.Linear(3, 5), nn.Tanh()), torch.randn(2, 3)
    model = session.send(copy.deepcopy(reference), "alice")
    y = model(session.send(x, "alice"))
    assert tercet.from_torch(y).location == ["alice"]
    torch.testing.assert_close(tercet.get(y), reference(x), atol=1e-4, rtol=0)
    y = session.share(model)(session.share(x))
    torch.testing.assert_close(tercet.get(y), reference(x), atol=1e-4, rtol=0)


def test_printing_copying_and_saving_reveal_nothing():
    session = tercet.Session.local()
    x, model = session.share(torch.tensor(31337.0)), session.share(cnn())
    assert "31337" not in f"{x} {x!r} {model[0].weight} {model.state_dict()}"
    assert "<secret>" in repr(x)
    for attempt in (x.cpu, x.numpy, x.tolist, lambda: np.asarray(x), lambda: f"{x:.1f}"):
        with pytest.raises((RuntimeError, TypeError)):
            attempt()
    with pytest.raises(TypeError, match="tercet.get"):
        torch.save(model.state_dict(), io.BytesIO())
    with pytest.raises(RuntimeError, match="use session.share, or tercet.public"):
        x * torch.ones(2)
    twin = copy.deepcopy(model)
    assert session.statistics().output.total_bytes == 0
    assert_same_state(tercet.get(twin), tercet.get(model), 0)
    assert x.item() == 31337


def test_a_refused_module_stays_as_it_was_and_ties_hold():
    session, model = tercet.Session.local(), nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
    model[1].weight = model[0].weight
    bias, model[1].bias.data = model[1].bias.data, torch.full((2,), torch.nan)
    with pytest.raises(tercet.RefusedError, match="1.bias"):
        session.share(model)
    assert model[0].weight.is_cpu
    model[1].bias.data = bias
    assert session.share(model)[1].weight is model[0].weight


def test_a_tensor_keeps_its_session_and_passes_to_numpy_and_back():
    x = tercet.Session.local().share(torch.tensor([3.0, 1.0, 2.0], dtype=torch.bfloat16))
    gc.collect()
    y = tercet.to_torch(np.sort(tercet.from_torch(x * 2))) * tercet.public(torch.arange(3))
    assert tercet.get(y).tolist() == [0, 4, 12]
    assert tercet.get(torch.ones_like(y)).tolist() == [1, 1, 1]


def test_a_label_outside_the_classes_is_refused():
    session = tercet.Session.local()
    with pytest.raises(RuntimeError, match="outside its 3 classes"):
        nn.functional.cross_entropy(
            session.share(torch.ones(1, 3)), session.share(torch.tensor([3]))
        )


@pytest.mark.parametrize(
    "case",
    [
        "(n.sign(), x[n.sign()])[1]",  # the second sign is a memo of the first
        "(n > 0) * 100 * 2",
        "(n >= 0) + 1",
        "x.any(dim=())",
        "n.all(dim=())",
        "x[x.argmax()[None]]",
    ],
)
def test_odd_forms_are_as_on_the_cpu_and_reveal_nothing(case):
    session = tercet.Session.local()
    clear = {"x": torch.tensor([0.0, 4, 2]), "n": torch.tensor([-2, 0, 3])}
    result = eval(case, {name: session.share(tensor) for name, tensor in clear.items()})
    assert session.statistics().output.total_bytes == 0
    torch.testing.assert_close(tercet.get(result), eval(case, clear), atol=0, rtol=0)


@pytest.mark.parametrize("activation", [nn.LeakyReLU, nn.ELU])
def test_a_negative_slope_in_place_has_no_gradient(activation):
    x = tercet.Session.local().share(torch.tensor([-1.0, 1], requires_grad=True))
    with pytest.raises(RuntimeError, match="no gradient in place"):
        activation(-0.5, inplace=True)(x * 1).sum().backward()


@pytest.mark.parametrize(
    "case",
    """x[x.argmax()]; x[: n[0] + 1][n[1] :]; x.narrow(0, n[0], 1); F.one_hot(n)
    torch.full((2,), x[0], device=x.device); torch.add(x, x, alpha=x[0])
    encoder(rows, mask=causal); F.pad(x, (1, 1), value=x[0])
    torch.tensor([x[0], x[1]]); torch.Tensor([x[0]]); F.leaky_relu(x, x[0]); max(x[0], x[1])
    torch.distributions.Normal(x, x); F.gaussian_nll_loss(x, x, x); torch.allclose(x, x + 1)
    torch.equal(x, x + 1); bool(x[0]); 1 if x[0] > 0 else 0; 2 in x; math.exp(x[0]); '%f' % x[0]
    range(n[0]); [1, 2, 3][n[0]]; complex(x[0]); list(map(float, x)); float(math.exp(x[0]))
    plateau.step(x[0]); norm(rows[:, 0])
    x[np.int64(1)]; x[torch.tensor(1) :]; F.pad(x, (1, 1), value=np.float32(3)); x.roll(np.int64(1))
    torch.add(x, x, alpha=torch.tensor(3.0))""".replace("\n", ";").split(";"),
)
def test_no_call_makes_a_plain_number_of_a_secret_or_of_an_array(case):
    session = tercet.Session.local()
    layer = nn.TransformerEncoderLayer(4, 1, 4, 0.0)
    secrets = {
        "x": torch.tensor([0.5, 2.0, 1.0]),
        "n": torch.tensor([2, 0, 1]),
        "rows": torch.rand(3, 1, 4),
        "causal": torch.ones(3, 3).triu(1).bool(),
        "encoder": nn.TransformerEncoder(layer, 1, enable_nested_tensor=False),
        "norm": nn.BatchNorm1d(4, momentum=None),
    }
    names = {name: session.share(value) for name, value in secrets.items()}
    optimizer = torch.optim.SGD(layer.parameters())
    names["plateau"] = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
    with pytest.raises((RuntimeError, TypeError, ValueError)) as refusal:
        eval(case.strip(), {"torch": torch, "F": nn.functional, "np": np, "math": math, **names})
    assert session.statistics().output.total_bytes == 0
    assert "tercet.get" in str(refusal.value)


def test_conversions_that_the_user_writes_reveal():
    x = tercet.Session.local().share(torch.tensor([2.5, -1.0]))
    for _ in range(20):  # Python changes a call's instructions once it has run often
        assert (x[0].item(), float(x.sum()), int(x[0] * 2), float(x[int(x[1])])) == (
            2.5,
            1.5,
            5,
            -1,
        )
    assert eval("float(torch.add(x[0], other=1))", {"x": x, "torch": torch}) == 3.5
    assert bool(torch.ones_like(x).all())  # it derives from constants alone


def test_a_secret_learning_rate_is_not_opened():
    session = tercet.Session.local()
    optimizer = torch.optim.SGD(session.share(nn.Linear(1, 1)).parameters(), 0.5)
    optimizer.param_groups[0]["lr"] = session.share(torch.tensor(0.5))
    with pytest.raises(RuntimeError, match="needs a plain number"):
        optimizer.step()
    assert session.statistics().output.total_bytes == 0


def test_a_small_scalar_keeps_its_digits_when_it_is_shared():
    clear = torch.tensor([30_000.0, -7.0])
    x = tercet.Session.local().share(clear.requires_grad_())
    for scalar in (np.float32, torch.tensor):
        for scaled in (lambda x, s=scalar: x * s(3e-6), lambda x, s=scalar: x / s(7e5)):
            torch.testing.assert_close(
                tercet.get(scaled(x)), scaled(clear).detach(), atol=1e-4, rtol=0
            )


def test_a_backward_pass_shares_scalars_too():
    session, factor = tercet.Session.local(), np.float32(2.5)
    x = session.share(torch.ones(2, requires_grad=True))
    x.register_hook(lambda gradient: gradient + factor)
    y = x * x * factor
    (y / factor * factor).sum().backward()
    assert tercet.get(x.grad).tolist() == pytest.approx([7.5, 7.5], abs=1e-3)
    z = session.send(torch.ones(2, requires_grad=True), "bob")
    z.register_hook(lambda gradient: gradient + factor)
    with pytest.raises(RuntimeError, match="others would see it"):
        (z * z).sum().backward()


def test_numpy_sizes_and_infinite_masks_need_no_sharing():
    session, clear = tercet.Session.local(), torch.arange(6.0)
    x = session.send(clear, "bob")
    y = x.view(np.prod([1, 2]), -1).sum(dim=np.int64(0))[: np.int64(2)]
    y = torch.where(y > 4, y, torch.tensor(-torch.inf)).masked_fill(y > 9, np.finfo("f").min)
    assert tercet.get(y).tolist() == [-(2**35), 5]


def test_a_shared_exponent_is_exact_for_an_integer_base():
    x = tercet.Session.local().share(torch.tensor([-2, 3]))
    assert tercet.get(x.float() ** np.int64(2)).tolist() == pytest.approx([4, 9], abs=1e-3)
    assert tercet.get(x ** np.int64(21)).tolist() == [(-2) ** 21, 3**21]


def test_a_cpu_scalar_that_would_lose_its_gradient_is_refused():
    x = tercet.Session.local().share(torch.ones(2))
    with pytest.raises(RuntimeError, match="would get none; use session.share"):
        x * nn.Parameter(torch.tensor(2.0))


def test_a_module_that_is_opened_has_stock_parameters_again():
    model = tercet.Session.local().share(nn.BatchNorm1d(2))
    for module in (copy.deepcopy(model), model):
        kinds = [type(x) for x in tercet.get(module).state_dict(keep_vars=True).values()]
        assert kinds == [nn.Parameter] * 2 + [torch.Tensor] * 3


def test_a_small_gradient_does_not_drown_at_default_settings():
    torch.manual_seed(0)
    x, down, up = torch.randn(8, 32), torch.randn(32, 4) / 6, torch.randn(4, 32) * 3e-3

    def gradient(put):
        adapter = put(down.clone()).requires_grad_()
        ((put(x) @ adapter @ put(up)).mean() * 0.0015).backward()
        return adapter.grad

    wanted = gradient(lambda tensor: tensor)
    assert 1e-7 < wanted.abs().mean() < 1e-6
    with tercet.Session.local() as session:
        found = tercet.get(gradient(session.share))
        assert session.statistics().reruns == 0
    torch.testing.assert_close(found, wanted, rtol=0, atol=3e-9)


@pytest.mark.parametrize("settings", [{}, {"frac_bits": 20}, {"guard": False}])
def test_the_gradient_of_a_maximum_of_products_is_never_lost(settings):
    with tercet.Session.local(**settings) as session:
        x = session.share(torch.tensor([[0.3, 0.1]] * 200)).requires_grad_()
        (x * session.share(torch.tensor([0.7, 0.7]))).amax(1).sum().backward()
        found = tercet.get(x.grad)
    torch.testing.assert_close(found, torch.tensor([[0.7, 0]] * 200), rtol=0, atol=1e-4)
