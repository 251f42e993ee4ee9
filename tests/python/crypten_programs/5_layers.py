"""Looks inside an encrypted network, and steps through its layers."""

import torch
from torch import nn

import tercet.crypten as crypten
import tercet.crypten.mpc as mpc

crypten.init()
torch.manual_seed(5)
tripling, rows = nn.Linear(2, 2), torch.rand(3, 2)
tripling._parameters["weight"] = 3 * torch.eye(2)
crypten.save(tripling, "layer.pth")
layers = nn.Conv2d(1, 3, 3), nn.BatchNorm2d(3), nn.ReLU(), nn.AvgPool2d(2), nn.Flatten()
network, images = nn.Sequential(*layers, nn.Linear(12, 2)).eval(), torch.rand(2, 1, 6, 6)


@mpc.run_multiprocess(world_size=2)
def step_through():
    layer = crypten.nn.from_pytorch(crypten.load_from_party("layer.pth", src=0), dummy_input=rows)
    layer.encrypt(src=0)
    assert crypten.is_encrypted_tensor(layer.weight) and "3." not in str(layer.weight)
    results = [layer.forward(crypten.cryptensor(rows, src=1)).get_plain_text()]

    model = crypten.nn.from_pytorch(crypten.load_from_party(preloaded=network), images).encrypt()
    x = crypten.cryptensor(images, src=1)
    for module in model._modules.values():
        x = module.forward(x)
        assert crypten.is_encrypted_tensor(x)
        results.append(x.get_plain_text())
    return results


clear = [tripling(rows), *(network[: depth + 1](images) for depth in range(len(network)))]
torch.testing.assert_close(step_through(), [clear, clear], atol=1e-4, rtol=0)
