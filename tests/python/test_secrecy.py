"""Values that are planted in a program's data reach no request, plan, log, statistics or store.

Each program runs on real workers with two sets of values. Its provider records all that it
receives. No value may be found, and the two runs must send the same instructions and constants,
which also covers booleans, and numbers that are worked out from the values.
"""

import gc
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from planted import TYPES, find, marker
from torch import nn
from torch.nn import functional as F

import tercet
import tercet.syft as sy


def values_for(seed):
    values = {name: marker(name, (48,), seed) for name in TYPES}
    for name in ("int32", "int64", "float32", "float64"):
        values[f"one {name}"] = marker(name, (), seed + 10)[()]
    values["ids"] = marker("uint8", (8,), seed + 20).astype(np.int64)
    values["labels"] = marker("int8", (8,), seed + 20).astype(np.int64)
    values["weights"] = marker("float32", (256, 2), seed + 20)
    values["class weights"] = marker("float32", (128,), seed + 30)
    return values


class Observed:
    def __init__(self, cluster, received):
        self.cluster, self.received = cluster, received

    def run(self, program, seed):
        """The values that were found, and the plans that the provider received."""
        for file in self.received.iterdir():
            file.unlink()
        values = values_for(seed)
        with self.cluster.connect() as session:
            public_texts = program(session, values) or []
            places = [self.received, self.cluster.folder, repr(session.statistics())]
            found = find(values, places + public_texts)
        received = b"".join(file.read_bytes() for file in self.received.iterdir())
        plans = re.findall(rb'"format": "tercet-plan".*?\n}', received, re.DOTALL)
        assert plans
        return found, [plan.decode() for plan in plans]


@pytest.fixture(autouse=True)
def no_garbage_collection():
    """Workers keep the steps that a program still refers to, so a collection changes the plans."""
    gc.disable()
    yield
    gc.enable()


@pytest.fixture(scope="module")
def observed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("observed")
    source = Path(__file__).parents[1] / "support/record_received.cpp"
    compiler = os.environ.get("CXX", "g++").split()
    subprocess.check_call([*compiler, "-shared", "-fPIC", source, "-o", folder / "record.so"])
    (folder / "received").mkdir()
    with tercet.LocalCluster(frac_bits=20) as cluster:
        cluster.kill("provider")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("LD_PRELOAD", str(folder / "record.so"))
            patch.setenv("RECEIVED", str(folder / "received"))
            cluster.start("provider")
        yield Observed(cluster, folder / "received")


def compare(cases, clear, secret, names):
    """Each case gives the same on secrets as in the clear."""
    for case in filter(None, map(str.strip, re.split("[;\n]", cases))):
        wanted, got = (eval(case, {**names, **given}) for given in (clear, secret))
        got, wanted = np.asarray(tercet.get(got)), np.asarray(wanted)
        assert got.dtype == wanted.dtype, case
        np.testing.assert_allclose(got, wanted, 1e-5, 2e-3, err_msg=case)


def scalars_in(values):
    return {
        "f": values["one float32"],
        "d": values["one float64"],
        "i": values["one int32"],
        "n": values["one int64"],
        "k": values["ids"][0],
        "b": np.bool_(values["bool"][:5].sum() % 2),
    }


NUMPY_CASES = """
x + f; d - x; x * f; d * x; x / d; f / (x + 1); x > d; j + i; j == n; j // k; x * b; x + np.array(d)
np.maximum(x, f); np.clip(x, f, d + 100); np.where(b, x, d); np.where(x > 9, n, i); np.dot(f, x)
np.append(x, f); np.full_like(x, d); np.pad(x, 1, constant_values=f); np.polyval([f, d], x / 64)
np.isclose(x, f, atol=d); np.isin(j, n); np.searchsorted(j, k); np.logical_and(j, b)
(x / 256) ** (f / 50); np.average(x[:48], weights=v); x[k]; x[ids]; np.take(x, ids); x[list(ids)]
x[k - 8 : k]; x[:48][np.argsort(v) < 9]; t[np.arange(8), labels % 32]; np.roll(x[:16], k)
np.take_along_axis(t, labels[:, None] % 32, 1); np.delete(x[:16], k % 16)
np.repeat(x[:2], [k % 5, 5 - k % 5]); np.stack([x[0], d])
np.quantile(x[:8], f / 100); np.percentile(x[:8], v[:3]); np.histogram(x, np.sort(v))[0]
np.histogram(x, 3, (f, f + d))[0]
"""


def numpy_program(session, values):
    clear = {"x": np.arange(256.0), "j": np.arange(256), "t": np.arange(256.0).reshape(8, 32)}
    secret = {name: session.share(array) for name, array in clear.items()}
    names = {"np": np, "v": values["float64"], **values, **scalars_in(values)}
    compare(NUMPY_CASES, clear, secret, names)
    kept = {name: secret["j"][:48] + values[name] for name in TYPES}
    session.save("numpy", {**kept, "weights": session.share(values["weights"])})


TORCH_CASES = """
x + f; d - x; x * f; d * x; x / d; x > f; j + i; j == n; x * b; torch.maximum(x, T(f))
x + T(d); x * T(f); x / T(f); j - T(n); x * T(b); torch.where(T(b), x, T(f))
x.clamp(max=f); torch.where(x > 9, x, f)
x.masked_fill(x > 9, T(f)); x.masked_fill(x > 9, d); x.clone().fill_(T(f)); x.clone().add_(d)
torch.lerp(x, -x, T(f)); x[T(ids)]; x[ids]; x.index_select(0, T(ids)); x.gather(0, T(ids))
x.index_add(0, T(ids), x[:8]); x[:48].masked_fill(T(mask), 0); torch.cat([j, T(ids)])
"""


def learnt_weights(place, values):
    """After a step of training, with ids, labels and a scale that stay on the CPU."""
    torch.manual_seed(0)
    model = nn.Sequential(nn.Embedding.from_pretrained(torch.tensor(values["weights"]), False))
    model = place(model.append(nn.Linear(2, 128)))
    optimizer = torch.optim.SGD(model.parameters(), np.float64(0.125))
    scores = model(torch.tensor(values["ids"])) / (values["one float32"] + 100)
    weights = place(torch.tensor(values["class weights"]))
    F.cross_entropy(scores, torch.tensor(values["labels"]), weights).backward()
    model[0](torch.tensor(values["ids"])).sum().backward()  # whose gradient starts as a constant
    optimizer.step()
    return model[0].weight.detach()


def torch_program(session, values):
    clear = {"x": torch.arange(256.0), "j": torch.arange(256)}
    secret = {name: session.share(tensor) for name, tensor in clear.items()}
    names = {"torch": torch, "T": torch.tensor, "mask": values["bool"], **values}
    compare(TORCH_CASES, clear, secret, names | scalars_in(values))
    weights = learnt_weights(session.share, values)
    torch.testing.assert_close(
        tercet.get(weights), learnt_weights(lambda x: x, values), atol=1e-3, rtol=0
    )
    typed = (name for name in TYPES if name == "uint8" or not name.startswith("u"))
    kept = {name: session.share(torch.tensor(values[name])) for name in typed}
    session.save("torch", {**kept, "weights": weights})


def transformers_program(session, values):
    import transformers

    torch.manual_seed(0)
    config = transformers.GPT2Config(vocab_size=256, n_embd=2, n_layer=1, n_head=1, eos_token_id=9)
    model = transformers.GPT2LMHeadModel(config).eval()
    model.transformer.wte.weight.data = torch.tensor(values["weights"]) / 64
    ids, mask = torch.tensor(values["ids"])[None], torch.tensor(values["bool"][:8])[None].long()
    prompt = session.share({"input_ids": ids, "attention_mask": mask})
    tokens = session.share(model).generate(**prompt, max_new_tokens=2, do_sample=True, top_k=3)
    assert torch.equal(tercet.get(tokens)[:, :8], ids)


def syft_program(session, values):
    hook = sy.TorchHook(torch)
    owners = [sy.VirtualWorker(hook, id=name) for name in ("alice", "bob")]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tercet.syft._hook.committee_of", lambda *terms: session)
        table = nn.Embedding.from_pretrained(torch.tensor(values["weights"]))
        rows = table.fix_precision().share(*owners)(torch.tensor(values["ids"]))
        whole = torch.tensor(values["int64"]).share(*owners) + values["one int64"]
    scale, shift = torch.tensor(values["one float32"]), values["one float64"]
    result = (scale.fix_precision() * rows * scale.fix_precision() / scale - shift).get()
    wanted = values["weights"][values["ids"]] * values["one float32"] - shift
    np.testing.assert_allclose(result.float_precision(), wanted, atol=0.01)
    assert whole.get().tolist() == (values["int64"] + values["one int64"]).tolist()


def keras_program(session, values):
    import keras

    keras.backend.clear_session()
    ids, numbers = keras.Input((8,), dtype="int64", name="ids"), keras.Input((2,), name="numbers")
    table = keras.layers.Embedding(256, 2)
    normal = keras.layers.Normalization(None, values["one float32"], values["one float64"])
    rows = keras.layers.GlobalAveragePooling1D()(table(ids))
    network = keras.Model([ids, numbers], rows + normal(numbers))
    table.set_weights([values["weights"]])
    inputs = [values["ids"][None], values["float32"][None, :2]]
    model = tercet.Model.from_keras(network)
    answer = tercet.get(session.share(model).predict(inputs))
    np.testing.assert_allclose(answer, network(inputs), atol=2e-3)
    session.serve("keras", model)


def plan_program(session, values):
    ports = [tercet.Input(np.shape(x), "client", x.dtype, name) for name, x in values.items()]

    @tercet.plan(*ports, recipients="client")
    def total(*arrays):
        given = dict(zip(values, arrays, strict=True))
        return given["weights"][given["ids"]].sum() + sum(x.astype(float).sum() for x in arrays)

    wanted = sum(
        np.sum(x, dtype=float) for x in [*values.values(), values["weights"][values["ids"]]]
    )
    np.testing.assert_allclose(session.run(total, values)["total"], wanted, atol=0.01)
    np.testing.assert_allclose(
        total(session.share(values["bool"]), *list(values.values())[1:]).get(), wanted, atol=0.01
    )
    state = {name: values[name] for name in ("weights", "int8", "bool", "one float32")}
    session.serve("plan", total, state)
    rest = {name: x for name, x in values.items() if name not in state}
    np.testing.assert_allclose(session.query("plan", rest)["total"], wanted, atol=0.01)
    return [total.to_json(), session.propose(total).to_json()]


@pytest.mark.parametrize(
    "program",
    [numpy_program, torch_program, transformers_program, syft_program, keras_program, plan_program],
)
def test_no_planted_value_is_public(observed, program):
    (found, plans), (also_found, other_plans) = (observed.run(program, seed) for seed in (1, 2))
    assert found == also_found == {}
    assert plans == other_plans


@pytest.mark.parametrize("convert", [np.asarray, torch.tensor])
def test_what_is_public_on_purpose_is_found(observed, convert):
    def program(session, values):
        x = session.share(convert(np.zeros(256)))
        picked = x[tercet.public(convert(values["ids"]))] + float(values["one float64"])
        tercet.get([picked, x[:48] + tercet.public(convert(values["float32"]))])

    (found, plans), (_, other_plans) = (observed.run(program, seed) for seed in (3, 4))
    assert set(found) == {"ids", "one float64", "float32"}
    assert all(str(observed.received) in where for where in found.values())
    assert plans != other_plans


CLEAR_DATA = "x * f; x + T(f); x > n; x[T(ids)]; x[ids]; x[k]; x * b"


@pytest.mark.parametrize("case", CLEAR_DATA.split("; "))
@pytest.mark.parametrize("uses_torch", [False, True])
def test_clear_data_is_refused_where_it_cannot_be_shared(case, uses_torch):
    values = values_for(1)

    def compute(x):
        names = {"x": tercet.to_torch(x), "T": torch.tensor} if uses_torch else {"T": np.array}
        return eval(case, {"x": x, **values, **scalars_in(values), **names})

    with pytest.raises(RuntimeError, match="others would see it.*tercet.public"):
        compute(tercet.Session.local().send(np.zeros(256), "bob"))
    with pytest.raises(RuntimeError, match="others would see it.*tercet.public"):
        tercet.plan(tercet.Input((256,), "bob"), recipients="bob")(compute)
