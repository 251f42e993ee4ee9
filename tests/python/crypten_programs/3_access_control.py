"""A perceptron on data that two parties have split in four ways."""

import torch

import tercet.crypten as crypten
from tercet.crypten import mpc

crypten.init()
torch.manual_seed(3)
LAB, CLINIC = 0, 1
features, truth = torch.randn(6, 40), torch.randn(1, 6)
labels = truth.matmul(features).sign()


def fit(x, y):
    """Takes clear and encrypted tensors alike."""
    w = x.new(torch.full((1, x.size(0)), 0.1))
    for _ in range(6):
        is_wrong = (1 - w.matmul(x).sign().mul(y)).div(2)
        w += (y * is_wrong).matmul(x.t()).div(x.size(1))
    return w


@mpc.run_multiprocess(world_size=2)
def study():
    def stored(value, name, src):
        crypten.save_from_party(value, f"{name}.pth", src=src)
        return crypten.load_from_party(f"{name}.pth", src=src)

    crypten.save(labels, "labels.pth")
    y = crypten.load_from_party("labels.pth", src=CLINIC)
    columns = [stored(features[:2], "blood", LAB), stored(features[2:], "history", CLINIC)]
    rows = [stored(features[:, :15], "north", LAB), stored(features[:, 15:], "south", CLINIC)]
    splits = stored(features, "all", LAB), crypten.cat(columns, dim=0), crypten.cat(rows, dim=1)
    hidden_model = stored(truth, "model", LAB)
    accuracy = hidden_model.matmul(splits[0]).sign().mul(labels).add(1).div(2).mean()
    return [fit(x, y).get_plain_text() for x in splits], accuracy.get_plain_text().item()


for weights, accuracy in study():
    torch.testing.assert_close(weights, [fit(features, labels)] * 3, atol=1e-3, rtol=0)
    assert abs(accuracy - 1) < 1e-3
