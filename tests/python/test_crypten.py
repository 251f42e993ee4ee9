"""Programs as they are written for CrypTen, against PyTorch in the clear."""

import copy
import io
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from command_support import ANSWER, ROWS, Deployment, Process, save_layer
from torch import nn

import tercet.crypten as crypten
from tercet import PeerError, RefusedError
from tercet.crypten.common import serial
from tercet.crypten.config import cfg

PROGRAMS = Path(__file__).parent / "crypten_programs"
X = torch.tensor([[0.5, -1.25, 2.0], [3.0, 0.75, -0.5]])
IMAGE = torch.arange(32.0).reshape(1, 2, 4, 4).sin()
INDEX = torch.tensor([[2, 0], [1, 1]])


@pytest.fixture(autouse=True)
def started():
    crypten.init()
    yield
    crypten.uninit()


def expect(encrypted, clear):
    if isinstance(encrypted, tuple):
        return [expect(*pair) for pair in zip(encrypted, clear, strict=True)]
    torch.testing.assert_close(encrypted.get_plain_text(), clear.float(), atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("name", sorted(x.name for x in PROGRAMS.glob("[!6]_*.py")))
def test_a_program_like_a_tutorial_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(PROGRAMS / name), run_name="__main__")


@pytest.mark.parametrize("protocol", ["beaver", "spdz2k"])
def test_one_script_runs_at_each_organisation(shell, protocol):
    Deployment(shell, f"--protocol={protocol}")
    x = torch.randn(16, 3, generator=torch.Generator().manual_seed(6))
    y = x @ torch.tensor([1.0, -2.0, 0.5])
    files = {"alice": {"x.pth": x}, "bob": {"y.pth": y}, "provider": {}}
    processes = []
    for role, own in files.items():
        (shell / role).mkdir()
        for name, tensor in own.items():
            torch.save(tensor, shell / role / name)
        words = ["env", "-C", role, f"TERCET_ROLE={role}", f"TERCET_KEY=../{role}.key"]
        words += [
            "TERCET_SESSION=../session.toml",
            f"PYTHONPATH={Path(crypten.__file__).parents[2]}",
        ]
        with (shell.logs / role).open("wb") as log:
            started = shell.spawn(
                [*words, sys.executable, PROGRAMS / "6_machines.py"], log.fileno()
            )
        processes.append(Process(started, shell.logs / role))
    assert ["w.pth" in process.expect(0) for process in processes] == [True, False, False]

    w = torch.zeros(3)
    for _ in range(20):
        w -= 0.3 * 2 * (x @ w - y) @ x / len(x)
    for role in ("alice", "bob"):
        torch.testing.assert_close(torch.load(shell / role / "w.pth"), w, atol=1e-4, rtol=0)
    assert not list((shell / "provider").iterdir())


def test_parties_share_masks_and_stop_if_their_programs_differ():
    @crypten.mpc.run_multiprocess(world_size=2)
    def program():
        rank = crypten.communicator.get().get_rank()
        torch.manual_seed(rank)
        x = crypten.cryptensor(torch.ones(200) if rank == 1 else "never read", src=1)
        dropped = x.dropout(0.5).get_plain_text()
        assert set(dropped.tolist()) == {0, 2}
        assert 0.3 < crypten.rand(200).mean().get_plain_text() < 0.7
        (x + rank).get_plain_text()

    with pytest.raises(PeerError, match="has taken another step|stopped"):
        program()


def one_hot(x, dim):
    return F.one_hot(x.argmax(dim), x.shape[dim]).movedim(-1, dim)


OWN_MEANINGS = [
    (lambda x: x.argmax(), lambda x: x == x.max()),
    (lambda x: x.argmin(0), lambda x: one_hot(-x, 0)),
    (lambda x: x.argmax(1, keepdim=True, one_hot=False), lambda x: x.argmax(1, keepdim=True)),
    (lambda x: x.max(1), lambda x: (x.amax(1), one_hot(x, 1))),
    (lambda x: x.min(0, one_hot=False), lambda x: tuple(x.min(0))),
    (lambda x: (x - 2).sign(), lambda x: torch.where(x >= 2, 1, -1)),
    (lambda x: x.where(x > 0, 7), lambda x: x.where(x > 0, 7)),
    (lambda x: x.polynomial([2, 0, -1]), lambda x: 2 * x - x**3),
    (lambda x: x.abs().pos_pow(1.5), lambda x: x.abs() ** 1.5),
    (lambda x: x.abs().inv_sqrt(), lambda x: x.abs().rsqrt()),
    (lambda x: x.cossin(), lambda x: (x.cos(), x.sin())),
    (lambda x: x[0].dot(x[1], weights=X[0]), lambda x: (x[0] * x[1] * X[0]).sum()),
    (lambda x: x.take(INDEX, 1), lambda x: x[:, INDEX]),
    (lambda x: x.pad((1, 0), value=2), lambda x: F.pad(x, (1, 0), value=2)),
    (lambda x: x.hardtanh(0, 1) + x.relu6(), lambda x: x.clamp(0, 1) + x.clamp(0, 6)),
    (lambda x: x.cosine_similarity(X + 1), lambda x: F.cosine_similarity(x, X + 1)),
    (lambda x: x.cross_entropy(X.softmax(1)), lambda x: F.cross_entropy(x, X.softmax(1))),
    (lambda x: x.new(IMAGE).max_pool2d(2, 1, 1), lambda x: F.max_pool2d(IMAGE, 2, 1, 1)),
    (lambda x: x.new(IMAGE).avg_pool2d(2), lambda x: F.avg_pool2d(IMAGE, 2)),
    (lambda x: x.new(IMAGE).adaptive_max_pool2d(3), lambda x: F.adaptive_max_pool2d(IMAGE, 3)),
    (lambda x: x.new(IMAGE).conv2d(IMAGE, padding=1), lambda x: F.conv2d(IMAGE, IMAGE, padding=1)),
    (
        lambda x: x[None].conv_transpose1d(X[:, None], stride=2),
        lambda x: F.conv_transpose1d(x[None], X[:, None], stride=2),
    ),
]
PYTORCH_MEANINGS = [
    lambda x: x.norm() + x.norm(1, 1, keepdim=True) + x.var(0) + x.prod() + x.max(),
    lambda x: x.softmax(1) + x.log_softmax(0) + x.sigmoid() + x.erf() + x.cumsum(1) + (-x) ** 2,
    lambda x: x.t().flip([0]).roll(1, 0).repeat(1, 2).narrow(0, 1, 2).permute(1, 0).view(2, 2, 2),
    lambda x: x.gather(1, INDEX) + x.index_select(1, INDEX[0]) + x[:, INDEX[1]] + x[INDEX[1, 0], 0],
    lambda x: x.scatter(1, INDEX[:, :1], X) + x.scatter_add(1, INDEX, X),
    lambda x: x.index_add(1, INDEX[1], x[:, :2]),
    lambda x: x[0].ger(x[1]).trace() + X @ x.t() + np.float32(2) * x.sum(),
    lambda x: x.clone().add_(1).mul_(x).sub_(X).div_(2).neg_(),
    lambda x: tuple(x.split(2, 1)) + tuple(x.unbind(0)) + tuple(x),
]


@pytest.mark.parametrize(("encrypted", "clear"), OWN_MEANINGS + [(f, f) for f in PYTORCH_MEANINGS])
def test_methods_mean_what_they_do_in_crypten(encrypted, clear):
    expect(encrypted(crypten.cryptensor(X)), clear(X))


def test_backward_starts_from_ones_and_whole_numbers_stay_exact():
    x = crypten.cryptensor(X, requires_grad=True)
    (x.square() * 3).backward()
    expect(x.grad, 6 * X)
    expect(crypten.cryptensor([2**30 + 1]) - crypten.cryptensor([2**30]), torch.ones(1))


def test_random_numbers_have_their_distributions():
    normal, uniform = (
        crypten.randn(40, 100).get_plain_text(),
        crypten.rand((4000,)).get_plain_text(),
    )
    assert abs(normal.mean()) < 0.1 and abs(normal.std() - 1) < 0.1
    assert 0 <= uniform.min() and uniform.max() < 1 and abs(uniform.mean() - 0.5) < 0.03
    assert abs(crypten.bernoulli(torch.full((4000,), 0.2)).mean().get_plain_text() - 0.2) < 0.04


@pytest.mark.parametrize(
    "loss", ["MSELoss", "L1Loss", "BCELoss", "BCEWithLogitsLoss", "CrossEntropyLoss"]
)
def test_own_modules_train_as_pytorch_does(loss):
    def network(package):
        class Network(package.Module):
            def __init__(self):
                super().__init__()
                self.first = package.Sequential(package.Linear(3, 4), package.BatchNorm1d(4))
                self.register_parameter("mix", nn.Parameter(torch.randn(4, 2)))

            def forward(self, x):
                return self.first(x).tanh().matmul(self.mix).sigmoid()

        torch.manual_seed(1)
        return Network()

    rows, targets = torch.cat([X, X.flip(1)]), torch.eye(2)[[0, 1, 1, 0]]
    clear, model = network(nn), network(crypten.nn).encrypt()
    assert all(
        map(crypten.is_encrypted_tensor, [*model.parameters(), *model.state_dict().values()])
    )
    for package, trained, bring in [
        (torch, clear, torch.clone),
        (crypten, model, crypten.cryptensor),
    ]:
        optimizer = package.optim.SGD(trained.parameters(), 0.2, momentum=0.9, weight_decay=0.01)
        for _ in range(3):
            optimizer.zero_grad()
            getattr(package.nn, loss)()(trained(bring(rows)), bring(targets)).backward()
            optimizer.step()
    torch.testing.assert_close(model.decrypt().state_dict(), clear.state_dict(), atol=2e-3, rtol=0)


def test_large_gradients_are_dropped_and_states_are_copied():
    model, other = crypten.nn.Linear(2, 1).encrypt(), crypten.nn.Linear(2, 1).encrypt()
    crypten.nn.init.constant_(model.weight, 1)
    model(crypten.cryptensor([[150.0, 50.0]])).backward()
    model.update_parameters(0.01)
    other.load_state_dict(model.state_dict())
    expect(copy.deepcopy(other).weight, torch.tensor([[1, 0.5]]))


def test_an_onnx_model_predicts(tmp_path):
    save_layer(tmp_path)
    model = crypten.nn.from_onnx(io.BytesIO((tmp_path / "model.onnx").read_bytes())).encrypt()
    expect(model.eval()(crypten.cryptensor(ROWS)), torch.from_numpy(ANSWER))


def test_another_party_can_send_only_known_classes_and_no_values():
    layer = nn.BatchNorm1d(2)
    layer.running_mean.fill_(1234.5)
    assert np.float32(1234.5).tobytes() not in serial.structure_of(layer)
    layer.hook = print
    with pytest.raises(RefusedError, match="register_safe_class"):
        serial.module_from(serial.structure_of(layer))
    layer.hook = np.ones(2)
    with pytest.raises(RefusedError, match="make it a buffer"):
        serial.structure_of(layer)


@pytest.mark.parametrize(
    ("call", "mend"),
    [
        (lambda x: x.share, "get_plain_text"),
        (lambda x: x.item(), "get_plain_text"),
        (lambda x: x & x, r"x \* y"),
        (lambda x: x.to("cuda"), "CPU"),
        (lambda x: crypten.cryptensor(X, precision=0), "floor"),
        (lambda x: crypten.manual_seed(1, 2, 3), "torch.manual_seed"),
        (lambda x: crypten.save(x, "never.pth"), "get_plain_text"),
        (lambda x: crypten.init(config_file="own.yaml"), "cfg"),
        (lambda x: crypten.communicator.get().all_reduce(X), "cryptensor"),
        (lambda x: crypten.nn.Gemm, "from_pytorch"),
        (lambda x: setattr(cfg.functions, "exp_iterations", 4), "no methods or iteration counts"),
        (lambda x: setattr(cfg.mpc, "provider", "TFP"), "a role of its own"),
        (lambda x: crypten.nn.Linear(3, 1)(x), "encrypt"),
        (lambda x: crypten.nn.Linear(3, 1).encrypt()(X), "cryptensor"),
        (
            lambda x: crypten.nn.from_pytorch(
                crypten.load_from_party(preloaded=nn.Linear(1, 1), src=1)
            ).encrypt(),
            "src=1",
        ),
    ],
)
def test_what_is_lacking_names_the_call_to_use(call, mend):
    with pytest.raises(RuntimeError, match=mend):
        call(crypten.cryptensor(X))


def test_settings_are_honoured_or_refused():
    with cfg.temp_override({"encoder.precision_bits": 30}):
        assert abs(crypten.cryptensor(2.0**-25).get_plain_text() - 2.0**-25) < 2.0**-30
    with cfg.temp_override({"mpc.active_security": True}):
        with pytest.raises(RefusedError, match="before crypten.init"):
            crypten.cryptensor(X)
        crypten.uninit()
        crypten.init()
        assert "spdz2k" in crypten.cryptensor(X)._repr_html_()
