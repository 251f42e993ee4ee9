"""Trains a network on pictures of which each party has a part."""

import copy

import torch
from torch import nn

import tercet.crypten as crypten
import tercet.crypten.mpc as mpc

crypten.init()
torch.manual_seed(7)
layers = nn.Conv2d(1, 2, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(18, 2)
network, pictures = nn.Sequential(*layers), torch.rand(12, 8, 8)
targets = torch.eye(2)[torch.randint(2, (12,))]
torch.save(pictures[:, :, :5], "left.pth")
torch.save(pictures[:, :, 5:], "right.pth")


def train(x):
    model = crypten.nn.from_pytorch(network, torch.empty(1, 1, 8, 8))
    model.encrypt()
    model.train()
    losses = []
    for start in (0, 4, 8):
        batch = crypten.cryptensor(targets[start : start + 4], requires_grad=True)
        loss = crypten.nn.MSELoss()(model(x[start : start + 4].unsqueeze(1)), batch)
        model.zero_grad()
        loss.backward()
        model.update_parameters(0.1)
        losses.append(loss.get_plain_text())
    return losses, list(model.decrypt().parameters())


@mpc.run_multiprocess(world_size=2)
def train_together():
    parts = crypten.load_from_party("left.pth", src=0), crypten.load_from_party("right.pth", src=1)
    return train(crypten.cat(parts, dim=2))


clear, losses = copy.deepcopy(network), []
optimizer = torch.optim.SGD(clear.parameters(), 0.1)
for start in (0, 4, 8):
    optimizer.zero_grad()
    losses.append(
        nn.MSELoss()(clear(pictures[start : start + 4, None]), targets[start : start + 4])
    )
    losses[-1].backward()
    optimizer.step()
for result in [train(crypten.cryptensor(pictures)), *train_together()]:
    torch.testing.assert_close(result, (losses, list(clear.parameters())), atol=1e-3, rtol=0)
