"""Every kernel of the PyTorch device against the CPU: values, types and gradients."""

import functools
import math

import pytest
import torch
from torch import nn

import tercet

# Each case is an expression in `operands`, and each floating one that it names gets a gradient.
CASES = """
x + y; x - y; 2 - x; x.add(y, alpha=0.1); x.sub(y, alpha=3); x * y; x / p; x / 3; -x; x + d
x.addcmul(y, p, value=0.3); x.lerp(y, 0.3); x.lerp(y, c); x.abs(); x.sign(); x.sgn(); x.floor()
x.ceil(); x**2; x**3; x**0; p**-2; p**1.5; p**y; 2**x; p.reciprocal(); p.sqrt(); p.rsqrt(); x.exp()
x.expm1(); p.log(); p.log1p(); x.sin(); x.cos(); c.asin(); x.sinh(); x.cosh(); x.erf(); x.erfc()
x.clone().mul_(y).add_(p).div_(2); x.clone().fill_(2) * y; x.clone().zero_() + y; x * d[0, 0]
x.to(torch.int64); n.float(); x.bool(); x.double(); d.float(); n.to(torch.int8)

n + 1; n * n; n - i; i + n[0, 0]; i * 1000; u + 1; u * 2; u + u; u - 1; u * n[0, 0]; s + u; s * 2
s + 200; u + 200; b + b; b * b; b + 1; b * 2.5; b * i; b + x; i / 2; i / i; n + 0.5; n * x; -i
i + d[0, 0]; i.abs(); u.abs(); i.sign(); i.floor(); i.ceil(); i.add(i, alpha=2); n.exp(); u.sqrt()
u.reciprocal(); u.log(); u.log1p(); n.expm1(); n.sin(); n.sinh(); n.sigmoid(); n.tanh(); n.relu()
n.div(3, rounding_mode='trunc'); i.div(u, rounding_mode='trunc'); i.addcmul(i, i, value=2); n**2
n**0; n**1; i**3; u**2; n**2.0; u**0.5; n**u; n**n; 2**u; 2**k; 2.0**n; i**s; b**2; x**u
u - u.flip(0); -u; u * u * u; s * 100; n.clamp(-1, 1) ** (u * 10)
n.clamp(-1, 1) ** (u.long() * 101)

x.round(); (n / 2).round(); x.round(decimals=1); (x * 40).round(decimals=-1); i.round(); x.trunc()
x.frac(); x.detach() // p.detach(); x.detach() // 0.25; 5 // p.detach(); n // 2; i // -u.int()
n // p.detach(); u // 3; x % p; x % -p
x % 0.75; 7 % p.detach(); n % 3; n % -2; i % u; n % 1.5; (n * 3.0) % 3; (n * 3.0) // (n + 4)
x.fmod(-p); i.fmod(2); x.div(p, rounding_mode='floor'); x.div(-0.5, rounding_mode='trunc')
(d * 1e6) % 7; n.div(2, rounding_mode='floor'); x.xlogy(p); torch.xlogy(n, n.abs())
torch.xlogy(2, p)

n & b; b & i; u & True; b & public(K > 5)[:, None]; b | public(K < 5)[:, None]; n & False
torch.isin(n, k); torch.isin(n, public(K), invert=True); torch.isin(x, x[0]); torch.isin(n, 3)
torch.isin(2, k); torch.isin(n, k[:0]); torch.isclose(x, x + y.relu())
x < y; x <= 0.25; x > y; x >= 0; x == x; x != y; n < 0.5; n == i; u > 300; u == -1; x.isnan()
b.logical_not(); x.logical_and(n); b.logical_or(n); b.logical_xor(n); ~b; b & (x > 0); b | (x > 0)
b ^ (x > 0); x.maximum(y); x.minimum(y); i.maximum(u); n.minimum(x); x.clamp(-0.5, 0.5)
x.clamp(y, p); x.clamp_min(0); x.clamp_max(0); i.clamp(0, 2); u.clamp(2, 3); n.clamp(0.5, 2)
x.where(b, y); torch.where(b, i, 2); torch.where(b, u, 2); torch.where(b, 1, 0); b.where(b, ~b)
torch.where(b, n, 0.5); x.masked_fill(b, 2); u.masked_fill(b, 2); b.masked_fill(n > 0, True)
n.masked_fill(b, 2.5)

x.clamp(-inf, 0.5); x.clamp(0, inf); x.clamp(-inf, inf); x.clamp_min(lowest); n.clamp(-inf, 1)
x.clamp(torch.tensor(-inf)); F.hardtanh(x, -inf, 0.5); F.hardtanh(x, 0, inf)
F.threshold(x, -inf, 2); x < inf; x <= -inf; x > -inf; x >= inf; x == inf; x != -inf; n < inf
x > lowest; x.isinf(); x.isfinite(); x.maximum(torch.tensor(-inf)); torch.tensor(inf).minimum(x)

x.relu(); F.threshold(x, 0.25, 2); F.leaky_relu(x, 0.1); F.hardtanh(x); F.relu6(x * 5)
F.elu(x, 0.7); F.selu(x); F.celu(x, 2); x.sigmoid(); x.tanh(); F.gelu(x)
F.gelu(x, approximate='tanh'); F.silu(x); F.softplus(x); F.softplus(x, 2, 1); F.logsigmoid(x)
x.softmax(1); x.log_softmax(0); F.hardtanh(i); F.dropout(x, 0.3); torch.native_dropout(x, 0.3, True)
x.softmax(0, torch.float64); F.hardswish(x * 3); F.hardswish(n.float()); F.hardsigmoid(x * 3)
F.hardswish(x * 3, inplace=True); F.prelu(x, y[0]); F.prelu(m, y[0, :1]); F.prelu(m, y[0, :2])

x.sum(); x.sum(0, True); i.sum(1); b.sum(); u.sum(dtype=torch.int32); x.mean(); x.mean(1); x.var(1)
n.mean(dtype=torch.float32); x.std(); x.var(0, correction=0); b.any(); b.all(1); u.any(); x.all(0)
x.amax(1); x.amin(); x.max(); x.min(); x.max(1); x.min(0, True); n.max(1); b.max(1); u.max()
b.max(); b.amin(0); x.argmax(1); n.argmin(); x.norm(); x.norm(1, 1); x.norm(inf, 0)
torch.linalg.vector_norm(x, dim=0); x.cumsum(1); i.cumsum(0); b.cumsum(1); x.sort(); x.topk(2, 0)
n.sort(stable=True, descending=True); u.sort(stable=True); x.topk(1, largest=False)
x.logsumexp(1); (q * 20).logsumexp((0, -1), True); x.logsumexp((0, 1)); n.logsumexp(0)
x[0, 0].logsumexp(0); x.masked_fill(b, -inf).logsumexp(1); F.one_hot(k, 4).float().multinomial(1)

x @ y.T; x[0] @ y[0]; x @ y[0]; n @ n.T; i @ i.T; q @ q.mT; p[:, 0].addmv(x, y[0], beta=2)
p[:, :3].addmm(x, y.T, beta=0.5, alpha=0.3); p[:, :3].baddbmm(q, q.mT, alpha=0.3)
i[:, :3].addmm(i, i.T); F.linear(q, x, y[:, 0])

torch.cat([x, y], 1); torch.cat([i, u]); torch.cat([b, n]); torch.cat([n, x]); torch.cat([x, d])
x.flip(0); x.tril(); i.triu(1); b.tril(); x.T.reshape(-1)[1::2]; F.pad(x, (1, 2), value=0.5)
torch.arange(1, 8, 2, device=x.device); torch.arange(0, 1, 0.25, device=x.device)
x.index_select(1, k); x[:, k]; x[k - 3]; u[k]; b[k]; x[public(K)]; x.gather(1, j); b.gather(1, j)
x.index_add(0, k, y, alpha=2); i.index_add(0, k, i); x.index_add(0, public(K), y)
x.index_put((k,), y, True); F.embedding(j, x, 1); F.one_hot(k, 3); x.scatter(1, j, y)
x.scatter(0, j, y); x.scatter(1, j, 2); i.scatter(1, j, i); b.scatter(1, j, ~b)
x.scatter_add(1, j, y); i.scatter_add(1, j, i); b.scatter_add(1, j, ~b); x.scatter(1, public(J), y)
x.roll(1); x.roll(-5, 1); q.roll((1, 6), (0, -1)); b.roll(3, 0); x.roll(0, 0)
x[k, k]; x[k - 3, j.T]; x[public(K), k]; x[k, public(K - 4)]; x[public(K)[:, None], public(J)]
m[k // 2, :, k]; m[:, k // 2, j.T]; m[:, :, public(K), k - 3]; m[:, public(K // 2), :, k]; b[k, k]
m[k // 2, public(K // 2), k]; x[:, [-1, 0]]; x[[0, 2], [1, 1]]; x[k[:1], 1:]
x.index_put((k, k), y[0, :3], True); i.index_put((public(K), k), i[0, 0], True)
x.index_put((public(K[:2]),), y[:2]); n.index_put((public(K), public(K)), k + 5)
x.index_put((b,), y[0, 0].detach()); n.index_put((b[:, 0],), n[0, 0], True)
x.index_fill(1, k - 3, 2); n.index_fill(0, public(K), -100); x.index_fill(1, k, -inf).softmax(1)

x[:0] + 1; x[:0] / y[:0]; x[:, :0].sum(1); x[:0].exp(); x[:0] @ y.T; x[:, :0] @ y[:0]; x[k[:0]]
torch.cat([x[:0], y]); torch.cat([torch.tensor([], device=x.device), q], -2); x[:0].softmax(1)
x[:0].roll(1, 0); b[:0].all(); b[:, :0].any(1); x[[]]; F.embedding(k[:0], x); x[:0].log()

F.pad(q, (2, 3), 'reflect'); F.pad(m, (1, 0, 3, -1), 'reflect'); F.pad(m, (1,) * 6, 'reflect')
F.pad(q, (5, 1), 'replicate'); F.pad(m, (1, 2, 0, 6), 'replicate'); F.pad(m, (2,) * 6, 'replicate')
F.pad(q, (1, 2), 'circular'); F.pad(n, (1, 2), 'reflect')
F.interpolate(q, 7); F.interpolate(m, scale_factor=(2, 1.7)); F.interpolate(m[None], (3, 2, 9))
F.interpolate(q, 3, mode='nearest-exact'); F.interpolate(m, (6, 7), mode='nearest-exact')
F.interpolate(m[None], scale_factor=1.5, mode='nearest-exact'); F.interpolate(m, 3, mode='area')
F.interpolate(q, 9, mode='linear'); F.interpolate(m, scale_factor=(1.7, 0.6), mode='bilinear')
F.interpolate(m, (7, 1), mode='bilinear', align_corners=True); F.interpolate(u[None, None], 5)
F.interpolate(m[None], (3, 4, 5), mode='trilinear'); F.interpolate(m, (7, 3), mode='bicubic')
F.interpolate(m, scale_factor=2, mode='bicubic', align_corners=True)

F.huber_loss(x, y); F.huber_loss(x, y, 'none', 0.3); F.smooth_l1_loss(x, y, reduction='sum')
F.smooth_l1_loss(x, y, beta=1e-3); F.kl_div(x, c, reduction='batchmean')
F.kl_div(x, y, reduction='none', log_target=True); F.kl_div(x, b.float(), reduction='sum')
F.mse_loss(x, y); F.mse_loss(x, y, reduction='sum'); F.l1_loss(x, y); F.cross_entropy(x, k)
F.binary_cross_entropy(c, b.float()); F.binary_cross_entropy_with_logits(x, c)
F.cross_entropy(x, c); F.cross_entropy(x, padded); F.cross_entropy(x, padded, reduction='none')
F.nll_loss(x, padded); F.cross_entropy(x, padded, reduction='sum')
F.cross_entropy(x, padded, label_smoothing=0.1); F.cross_entropy(x, padded, p[0].detach())
F.cross_entropy(x, k, ignore_index=0); F.cross_entropy(x, public(PADDED))
F.cross_entropy(x[0], k[0]); F.cross_entropy(q.mT, padded.expand(2, 3))

F.conv1d(q, w[:, :, 0, :2].mT.repeat(1, 2, 1)[:, :3]); F.conv2d(m, w, x[0, :2], 2, 1)
F.conv_transpose2d(m, w, stride=2); F.max_pool2d(m, 2); F.max_pool3d(m[None], 2)
F.avg_pool2d(m, 3, 1, 1); F.avg_pool3d(m[None], 2); F.adaptive_avg_pool2d(m, 3)
F.adaptive_avg_pool3d(m[None], (1, 3, 2)); F.batch_norm(m, None, None, x[0, :2], y[0, :2], True)
F.layer_norm(q, (4,), x[0], y[0]); F.batch_norm(x, y[0].detach(), p[0].detach())
F.group_norm(m, 1, x[0, :2], y[0, :2])
torch.lstm_cell(x, (y[:, :1], p[:, :1]), m[0, 0], m[1, 0, :, :1])
torch.gru_cell(x, y[:, :1], p, c[:, :1]); F.scaled_dot_product_attention(q, q, q, is_causal=True)
F.scaled_dot_product_attention(q, q, q, b[:, 1:].tril(-1))
"""
CASES = [case.strip() for case in CASES.replace("\n", ";").split(";") if case]

# They allocate, view, copy or open, or are Adam's, and compute nothing that the CPU could check.
OTHERS = """
_efficientzerotensor empty empty_strided resize as_strided view _reshape_alias unfold _copy_from
equal allclose _local_scalar_dense _has_compatible_shallow_copy_type _fused_adam _fused_adamw
""".split()

K, PADDED = torch.tensor([2, 0, 2]), torch.tensor([1, -100, 3])
J = torch.tensor([[0, 2, 0, 0], [1, 1, 2, 0], [0, 1, 2, 2]])


@functools.cache
def operands():
    torch.manual_seed(4)

    def uniform(*shape, low=-2, high=2):
        """Distinct numbers that fixed point holds exactly."""
        steps = torch.randperm(1024)[: math.prod(shape)].view(shape)
        return low + (high - low) * steps / 1024

    n = torch.tensor([[3, -2, 0, 1], [-1, 3, 3, -3], [2, 0, -1, 1]])
    return {
        "x": uniform(3, 4), "y": uniform(3, 4), "d": uniform(3, 4).double(), "q": uniform(2, 3, 4),
        "p": uniform(3, 4, low=0.5, high=2.5), "c": uniform(3, 4, low=0.25, high=0.75),
        "m": uniform(2, 2, 4, 4), "w": uniform(2, 2, 3, 3), "n": n, "i": (n * 2 - 1).int(),
        "u": (n + 4).byte(), "s": n.flip(1).char(), "b": n.flip(0) > 0, "k": K, "j": J,
        "padded": PADDED,
    }  # fmt: skip


def outcome(case, place, public, open_):
    """The case's results, and the gradients of its operands."""
    code = compile(case, "case", "eval")
    named = {
        name: place(value.clone()).requires_grad_(value.is_floating_point())
        for name, value in operands().items()
        if name in code.co_names
    }
    torch.manual_seed(4)
    names = {"torch": torch, "F": nn.functional, "inf": math.inf, "lowest": torch.finfo().min}
    results = eval(code, {**names, "public": public, "K": K, "J": J, "PADDED": PADDED, **named})
    results = list(results) if isinstance(results, tuple) else [results]
    if results[0].requires_grad:
        slopes = torch.arange(results[0].numel()).view(results[0].shape) % 5 / 4 - 0.75
        results[0].backward(place(slopes.to(results[0].dtype)))
    found = dict(enumerate(results)) | {k: x.grad for k, x in named.items() if x.grad is not None}
    return {name: open_(x.detach()) for name, x in found.items()}


def same(x):
    return x


@pytest.fixture(scope="module")
def local():
    with tercet.Session.local(frac_bits=20, guard=True) as session:
        yield session


@pytest.mark.parametrize("case", CASES)
def test_a_kernel_gives_what_the_cpu_does(local, case):
    expected = outcome(case, same, same, same)
    got = outcome(case, local.share, tercet.public, tercet.get)
    assert got.keys() == expected.keys()
    for name, value in expected.items():
        tolerance = 1e-4 if value.is_floating_point() else 0
        torch.testing.assert_close(
            got[name], value, atol=tolerance, rtol=tolerance, msg=lambda x, n=name: f"{n}: {x}"
        )


def test_every_kernel_has_a_case(local):
    def family(name):
        return name.removeprefix("aten::").partition(".")[0].removesuffix("_")

    with torch.autograd.profiler.profile() as profile:
        for case in CASES:
            outcome(case, local.share, tercet.public, same)
    reached = {family(event.name()) for event in profile.kineto_results.events()}
    registered = torch._C._dispatch_get_registrations_for_dispatch_key("PrivateUse1")
    assert "aten::add.Tensor" in registered
    assert {family(x) for x in registered if x.startswith("aten::")} - reached <= set(OTHERS)


MASKS = """
F.scaled_dot_product_attention(q, q, q, mask); attention(q, q, q, attn_mask=mask)[0]
attention(q, q, q, attn_mask=mask, need_weights=False)[0]
attention(q, q, q, key_padding_mask=mask[:2])[0]; (s + mask).softmax(-1); (mask + s / 8).softmax(-1)
(s + mask).log_softmax(-1)[..., 0]; s.masked_fill(keep == 0, low).softmax(-1)
torch.where(keep > 0, s, low).softmax(-1); (s + (1 - keep) * low).softmax(-1)
(s - (1 - keep) * 1e10).softmax(-1); (s + s.mT + mask).softmax(-1)
"""


@pytest.mark.parametrize("is_public", [False, True])
@pytest.mark.parametrize("low", [-1e9, -1e12, torch.finfo().min, -math.inf])
@pytest.mark.parametrize("case", [x.strip() for x in MASKS.replace("\n", ";").split(";") if x])
def test_an_attention_mask_is_right_however_it_is_written(case, low, is_public):
    session = tercet.Session.local(frac_bits=20)
    if "* low" in case:
        low = max(low, torch.finfo().min)  # on the CPU, 0 times infinity is NaN

    def run(place, place_mask):
        q, keep = place(operands()["q"].clone()).requires_grad_(), torch.ones(3, 3).tril()
        mask = torch.zeros(3, 3).masked_fill(keep == 0, low)
        names = {"torch": torch, "F": nn.functional, "q": q, "s": q @ q.mT, "low": low}
        torch.manual_seed(4)
        names["attention"] = place(nn.MultiheadAttention(4, 2, batch_first=True))
        y = eval(case, {**names, "keep": place_mask(keep), "mask": place_mask(mask)})
        y.square().sum().backward()
        return [y.detach(), q.grad]

    got = run(session.share, tercet.public if is_public else session.share)
    torch.testing.assert_close([tercet.get(x) for x in got], run(same, same), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("x.clamp(min=mask)", "in the place of -infinity"),
        ("(x + mask) == -torch.inf", "in the place of -infinity"),
        ("x.masked_fill(x > 1, -torch.inf) > -torch.inf", "in the place of -infinity"),
        ("mask.isfinite()", "in the place of -infinity"),
        ("x.multinomial(2)", "several samples need `replacement`"),
        ("torch.ones_like(x).multinomial(1)", "would be public"),
        ("x.index_put((x.long() - 1,), x)", "can only accumulate"),
        ("x.expand(2, 2)[[0], [2]]", "outside its 2 classes"),
        ("x.long() & x.long()", "one side must be bool"),
        ("torch.nn.functional.pad(x[None], (2, 0), 'reflect')", "shorter than its axis"),
        ("x.long() ** -1", "no negative integer power"),
    ],
)
def test_what_would_differ_from_the_cpu_is_refused(local, case, message):
    x, mask = local.share(torch.tensor([1.0, 2])), local.share(torch.tensor([0, -math.inf]))
    with pytest.raises(RuntimeError, match=message):
        eval(case, {"torch": torch, "x": x, "mask": mask})


BESIDE_INFINITY = [
    "x.masked_fill(b, -inf).argmax(0)",
    "torch.where(b, -inf, x).max()",
    "(x + torch.where(b, -inf, 0.0)).softmax(0)",
    "(x + public(mask)).topk(2).indices",
    "x.maximum(public(mask - 1e9))[0]",
    "x.index_fill(0, public(first), -inf).argmax(0)",
    "x.scatter(0, public(first), -inf).argmax(0)",
    "[y := x.clone(), y[:1].fill_(-inf), y.argmax(0)][-1]",
    "(x.masked_fill(b, -inf) / 0.7).flip(0).masked_fill(b, -inf).argmax(0)",
    "(x + put(mask)).masked_fill(b, -inf).argmax(0)",
]


def beside_infinity(case, size, put, public):
    b = torch.tensor([True, False, False])
    mask = torch.zeros(3).masked_fill(b, -math.inf)
    names = {"x": put(torch.tensor([1.0, -3, -2]) * size), "b": put(b), "mask": mask}
    names |= {"torch": torch, "inf": math.inf, "first": torch.tensor([0])}
    return eval(case, {**names, "put": put, "public": public})


@pytest.mark.parametrize("case", BESIDE_INFINITY)
def test_minus_infinity_stays_below_large_numbers_or_the_guard_objects(case):
    session = tercet.Session.local(range="network")
    got = tercet.get(beside_infinity(case, 1e6, session.share, tercet.public))
    torch.testing.assert_close(got, beside_infinity(case, 1e6, same, same), atol=1e-3, rtol=1e-6)
    with pytest.raises(tercet.RangeError, match="beside a mask of -infinity"):
        tercet.get(beside_infinity(case, 1e11, session.share, tercet.public))


def test_a_shared_tensor_keeps_minus_infinity_below_its_other_numbers(local):
    for numbers, dtype in ((-1e9, torch.float32), (-6e4, torch.float16)):
        x = local.share(torch.tensor([-math.inf, numbers], dtype=dtype))
        assert tercet.get(x.argmax()) == 1
        assert tercet.get(x.masked_fill(x.new_zeros(2).bool(), -math.inf).argmax()) == 1
    with pytest.raises((RuntimeError, ValueError), match="no other number of"):
        local.share(torch.tensor([-math.inf, -1e10]))


def test_a_computed_index_cannot_spill_into_the_next_row():
    session = tercet.Session.local()
    x, place = session.share(torch.ones(3, 4)), session.share(torch.tensor([1.0])).long()
    with pytest.raises(tercet.RangeError):
        tercet.get(x[place, place + 3])


def test_samples_follow_their_weights_and_the_generator(local):
    weights = torch.tensor([[0, 5, 0, 3, 2, 0], [1e-4, 0, 0, 0, 0, 3e-4]])

    def samples():
        generator = torch.Generator().manual_seed(3)
        return tercet.get(local.share(weights).multinomial(4000, True, generator=generator))

    first = samples()
    shares = nn.functional.one_hot(first, 6).float().mean(1)
    assert torch.equal(shares > 0, weights > 0)
    torch.testing.assert_close(shares, weights / weights.sum(1, True), atol=0.025, rtol=0)
    assert (first[0] == samples()[0]).float().mean() > 0.999
