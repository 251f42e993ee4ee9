"""One party's network classifies the other's pictures."""

import torch
import torch.nn.functional as F
from torch import nn

import tercet.crypten as crypten
import tercet.crypten.mpc as mpc

crypten.init()
torch.manual_seed(4)
VENDOR, CUSTOMER = 1, 0


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.norm, self.scores = (
            nn.Linear(64, 24),
            nn.BatchNorm1d(24),
            nn.Linear(24, 5),
        )

    def forward(self, x):
        return self.scores(F.relu(self.norm(self.hidden(x))))


crypten.common.serial.register_safe_class(Classifier)
network, pictures = Classifier(), torch.rand(30, 8, 8)
network(pictures.flatten(1))  # which gives its norm some statistics
torch.save(network, "network.pth")
torch.save(pictures, "pictures.pth")


@mpc.run_multiprocess(world_size=2)
def classify(count):
    loaded = crypten.load_from_party("network.pth", src=VENDOR)
    model = crypten.nn.from_pytorch(loaded, torch.empty(1, 64))
    model.encrypt(src=VENDOR)
    model.eval()
    scores = model(
        crypten.load_from_party("pictures.pth", src=CUSTOMER)[:count].flatten(start_dim=1)
    )
    assert model.encrypted and crypten.is_encrypted_tensor(scores)
    return scores.get_plain_text(dst=CUSTOMER), loaded.state_dict()


(scores, customers_copy), (vendors_scores, _) = classify(20)
torch.testing.assert_close(scores, network.eval()(pictures[:20].flatten(1)), atol=1e-4, rtol=0)
assert vendors_scores is None
assert all(x.isnan().all() for x in customers_copy.values() if x.is_floating_point())
