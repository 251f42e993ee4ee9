#!/usr/bin/env python3
"""Twenty clients train a Fashion-MNIST classifier, and three workers average it on shares.

In each round a fifth of the clients drop out. The same averaging is then done in the clear, and the
program fails if the two accuracies are more than half a point apart. All roles run on this machine.
It needs PyTorch, and Zalando Research's data from Debian's package dataset-fashion-mnist.
"""

import argparse
import gzip
import sys
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

import tercet
from tercet.federated import Federation, apply_difference, arrays_of, assign, difference

CLIENTS = [f"client{number}" for number in range(20)]
STAYING = 16

Arrays = dict[str, NDArray[np.generic]]
Table = tuple[torch.Tensor, torch.Tensor]


def read_table(folder: Path, split: str) -> Table:
    def read(name: str, header: int) -> torch.Tensor:
        contents = gzip.decompress((folder / f"{split}-{name}-ubyte.gz").read_bytes())
        return torch.frombuffer(bytearray(contents), dtype=torch.uint8, offset=header)

    return read("images-idx3", 16).view(-1, 784) / 255, read("labels-idx1", 8).long()


def network(weights: Arrays | None = None) -> nn.Module:
    model = nn.Sequential(nn.Linear(784, 128), nn.ReLU(), nn.Linear(128, 10))
    if weights:
        assign(model, weights)
    return model


def trained(weights: Arrays, table: Table) -> nn.Module:
    """One epoch on a client's own rows, in floating point."""
    model = network(weights)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for images, labels in zip(*(column.split(64) for column in table), strict=True):
        optimizer.zero_grad()
        torch.autograd.backward(nn.functional.cross_entropy(model(images), labels))
        optimizer.step()
    return model


def private_round(
    cluster: tercet.LocalCluster, weights: Arrays, tables: dict[str, Table]
) -> Arrays:
    with cluster.connect("coordinator") as own:
        coordinator = Federation(own, "fashion")
        coordinator.open(weights, CLIENTS, minimum=10)
        for name in CLIENTS:
            with cluster.connect(name) as session:
                federation = Federation(session, "fashion")
                current = federation.fetch()
                if name in tables:  # the others are not heard from again
                    change = difference(trained(current.model, tables[name]), current.model)
                    federation.report(current, change, samples=len(tables[name][1]))
        average, status = coordinator.close(), coordinator.status()
    print(
        f"round {status.number}: {len(status.reported)} of {len(status.clients)} clients reported"
    )
    return apply_difference(weights, average)


def clear_round(weights: Arrays, tables: dict[str, Table]) -> Arrays:
    models = [trained(weights, table).state_dict() for table in tables.values()]
    samples = [len(labels) for _, labels in tables.values()]
    return {name: np.average([x[name].numpy() for x in models], 0, samples) for name in weights}


def accuracy(weights: Arrays, table: Table) -> float:
    return 100 * float((network(weights)(table[0]).argmax(1) == table[1]).float().mean())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--protocol", default="beaver")
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    options = parser.parse_args()
    if not options.data.is_dir():
        parser.error(f"there is no {options.data}; install dataset-fashion-mnist, or give --data")

    torch.manual_seed(0)
    torch.set_num_threads(1)
    sizes = [1100 + 200 * number for number in range(len(CLIENTS))]  # 60,000 in all
    images, labels = (column.split(sizes) for column in read_table(options.data, "train"))
    tables = dict(zip(CLIENTS, zip(images, labels, strict=True), strict=True))
    random = np.random.default_rng(0)
    private = clear = arrays_of(network())
    with tercet.LocalCluster(["coordinator", *CLIENTS], protocol=options.protocol) as cluster:
        for _ in range(options.rounds):
            staying = {name: tables[name] for name in random.permutation(CLIENTS)[:STAYING]}
            private, clear = private_round(cluster, private, staying), clear_round(clear, staying)

    test = read_table(options.data, "t10k")
    on_shares, in_the_clear = accuracy(private, test), accuracy(clear, test)
    print(f"accuracy: {on_shares:.2f}% on shares, {in_the_clear:.2f}% in the clear")
    return 0 if abs(on_shares - in_the_clear) <= 0.5 else 1


if __name__ == "__main__":
    sys.exit(main())
