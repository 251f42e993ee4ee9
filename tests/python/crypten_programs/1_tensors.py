"""Encrypts tensors, and computes on them."""

import torch

import tercet.crypten as crypten

crypten.init()


def expect(encrypted, clear):
    torch.testing.assert_close(encrypted.get_plain_text(), clear.float(), atol=2e-3, rtol=1e-3)


prices, stock = torch.tensor([0.25, 1.5, 3.0, 8.0]), torch.tensor([4.0, 1.5, 2.0, 9.0])
x, y = crypten.cryptensor(prices), crypten.cryptensor(stock.tolist())
expect(crypten.cryptensor(7), torch.tensor(7))

for name in "add sub mul truediv lt le gt ge eq ne".split():
    for other, clear in [(y, stock), (stock, stock), (1.5, 1.5), (crypten.cryptensor(3.0), 3.0)]:
        expect(getattr(x, f"__{name}__")(other), getattr(prices, f"__{name}__")(clear))
expect(2 / x - (stock - x), 2 / prices - (stock - prices))
for name in "reciprocal log exp sqrt tanh".split():
    expect(getattr(x, name)(), getattr(prices, name)())

try:
    branch = "taken" if x[0] < y[0] else "skipped"
except RuntimeError:
    branch = "refused"
assert branch == "refused"
is_cheap = x < y
expect(is_cheap * 10 + (1 - is_cheap) * 20, torch.where(prices < stock, 10, 20))
expect(crypten.where(is_cheap, 10, 20), torch.where(prices < stock, 10, 20))

expect(x[1:-1], prices[1:-1])
expect(crypten.cat([x, y]), torch.cat([prices, stock]))
expect(crypten.stack([x, y]).reshape(-1, 2), torch.stack([prices, stock]).reshape(-1, 2))
