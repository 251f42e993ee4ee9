"""The script that each machine runs. Rank 0 has x.pth, and rank 1 has y.pth."""

import torch

import tercet.crypten as crypten

crypten.init()
rank = crypten.communicator.get().get_rank()
x, y = crypten.load_from_party("x.pth", src=0), crypten.load_from_party("y.pth", src=1)
w = crypten.cryptensor(torch.zeros(x.size(1)), requires_grad=True)
kept_at_one_party = []
for _ in range(20):
    errors = x.matmul(w) - y
    kept_at_one_party += [errors.square()] * rank
    errors.square().mean().backward()
    with crypten.no_grad():
        w -= 0.3 * w.grad
    w.grad = None
torch.save(w.get_plain_text(), "w.pth")
crypten.print("The weights are in w.pth")
