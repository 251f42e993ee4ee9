"""PySyft's strings, plans and bridge to CrypTen."""

import pytest
import torch
from command_support import REFUSED
from torch import nn
from worker_support import Workers

import tercet.crypten as crypten
import tercet.syft as sy
from tercet import RefusedError

hook = sy.TorchHook(torch)
alice, bob, james = (sy.VirtualWorker(hook, id=name) for name in ("alice", "bob", "james"))
X = torch.tensor([[0.5, -1.0], [2.0, 0.25]])
TEXT = "  Straße №5, {} İzmir 🙂 "
NOTE = """
[[data]]
name = "note"
file = "note.txt"
as_text = true
tags = ["care"]
readers = ["owner"]
"""


@pytest.fixture(autouse=True)
def cleared():
    yield
    alice.clear_objects(), bob.clear_objects()


@pytest.mark.parametrize(
    "method",
    [
        lambda s: s,
        lambda s: s.strip().upper().center(40, "*"),
        lambda s: s.casefold().replace("ss", "ß").format(7),
        lambda s: "<" + s[2:8] * 2 + s[-2],
        lambda s: s.split(",")[0].title(),
        lambda s: s.find("№"),
        lambda s: s.startswith(s[:3]),
        lambda s: s[:1].join([s, "x"]),
        lambda s: s < "A",
        lambda s: s[:0],
    ],
)
def test_a_pointer_has_the_methods_of_a_string(method):
    pointer = method(sy.String(TEXT).send(bob))
    assert isinstance(pointer, sy.StringPointer) and pointer.location == bob
    assert pointer.get() == method(TEXT)


def test_strings_and_tensors_are_found_by_their_tags():
    sy.String("", tags=["#empty", "#note"], description="A blank page").send(bob)
    sy.String("secret").tag("#note").send(alice)
    X.clone().tag("#rows").describe("Two rows").send(bob)
    assert (
        [x.get() for x in bob.search("#note")]
        == [""]
        == [x.get() for x in bob.search(["#note", "blank"])]
    )
    assert bob.search("#note", "#rows") == [] and "secret" not in repr(alice.search("#note"))
    torch.testing.assert_close(bob.search("#rows")[0].get(), X)
    with pytest.raises(RefusedError, match="one string is at bob and one at alice"):
        bob.search("#note")[0] + alice.search("#note")[0]
    with pytest.raises(TypeError, match="`get` it first"):
        len(alice.search("#note")[0])


def test_only_a_reader_gets_anything_of_a_real_workers_string(shell):
    workers = Workers(shell)
    (shell / "note.txt").write_text(TEXT, "utf-8-sig")
    workers.add(NOTE, "alice")
    workers.start()
    owner, clinic = (sy.ConnectedWorker(workers.connect(x), "alice") for x in ("owner", "clinic"))
    assert owner.search("care")[0].strip().get() == TEXT.strip()
    (pointer,) = clinic.search("care")
    for derived in (
        pointer,
        pointer[:1],
        pointer.isupper(),
        sy.String("own").send(clinic) + pointer,
    ):
        with pytest.raises(
            RefusedError, match="clinic may not see a value that derives from alice/note"
        ):
            derived.get()
    assert [x["client"] for x in workers.releases("alice") if "alice/note" in str(x)] == ["owner"]
    with pytest.raises(RefusedError, match="lists only what its owner publishes"):
        sy.String("own", tags=["mine"]).send(clinic)
    workers.add('columns = ["a"]\n', "alice")
    shell.start("worker", "alice.toml", "--check").expect(REFUSED, "a text has no columns")


def test_a_function_is_recorded_once_and_runs_on_every_kind_of_tensor():
    seen = []

    @sy.func2plan(args_shape=[(-1, 2)], state=(torch.tensor([1.0, 2.0]),))
    def shifted(x, state):
        seen.append(x)
        (bias,) = state.read()
        return torch.relu(x * torch.tensor([2.0, 3.0]) + bias).sum(1)

    want = torch.relu(X * torch.tensor([2.0, 3.0]) + torch.tensor([1.0, 2.0])).sum(1)
    assert shifted.is_built and "torch.relu" in shifted.code
    torch.testing.assert_close(shifted(X), want)
    remote = shifted.send(bob)
    assert remote.location == bob and remote(X.send(bob)).location == bob
    torch.testing.assert_close(remote(X.send(bob)).get(), want)
    with pytest.raises(RefusedError, match="`send` its arguments there"):
        remote(X.send(alice))
    torch.testing.assert_close(remote.get()(X), want)
    crypten.init()
    torch.testing.assert_close(shifted(crypten.cryptensor(X)).get_plain_text(), want)
    crypten.uninit()
    assert len(seen) == 1 and isinstance(seen[0], sy.PlaceHolder)


def test_a_plan_with_layers_is_built_and_shared():
    class Net(sy.Plan):
        def __init__(self):
            super().__init__()
            self.layer = nn.Linear(2, 3)

        def forward(self, x):
            return self.layer(x).relu().view(x.shape[0], -1)

    net = Net()
    want = net(X).detach()
    with pytest.raises(RefusedError, match="call `build`"):
        net.send(bob)
    net.build(X).fix_precision().share(alice, bob, crypto_provider=james)
    shared = net(X.fix_precision().share(alice, bob, crypto_provider=james))
    torch.testing.assert_close(shared.get().float_precision(), want, atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("function", "mend"),
    [
        (lambda x: x if x.sum() > 0 else -x, "torch.where"),
        (lambda x: x + torch.rand(1), "argument"),
    ],
)
def test_what_a_plan_cannot_record_is_refused(function, mend):
    with pytest.raises(RefusedError, match=mend):
        sy.func2plan(args_shape=[(1,)])(function)


def test_workers_run_a_crypten_program_on_their_own_tensors():
    layer = nn.Linear(2, 1)
    X.clone().tag("data").send(alice)
    (3 * X).tag("data").send(bob)

    @sy.run_multiworkers([alice, bob], master_addr="127.0.0.1", model=layer, dummy_input=X)
    @sy.func2plan()
    def predict(model=None, crypten=None):
        return model.encrypt()(crypten.load("data", 0) + sy.load("data", 1)).get_plain_text()

    torch.testing.assert_close(predict(), dict.fromkeys([0, 1], layer(4 * X)), atol=1e-4, rtol=0)
