"""Kinds of shares, and which party's value is encrypted."""

import torch

import tercet.crypten as crypten
import tercet.crypten.communicator as comm
import tercet.crypten.mpc as mpc
from tercet.crypten.mpc import MPCTensor

crypten.init()
counts = torch.tensor([5, 0, -9], dtype=torch.int32)
assert crypten.cryptensor(counts, ptype=crypten.mpc.binary).ptype == crypten.mpc.binary


@mpc.run_multiprocess(world_size=3)
def each_brings_a_number():
    rank = comm.get().get_rank()
    whole = MPCTensor(counts, ptype=crypten.mpc.arithmetic)
    crypten.print(f"rank {rank} has {whole}", in_order=True)
    for ptype in (crypten.mpc.binary, crypten.mpc.arithmetic):
        whole = whole.to(ptype)
        assert whole.ptype == ptype and whole.get_plain_text().tolist() == counts.tolist()
    own = torch.full((rank + 1,), 11 * (rank + 1))
    brought = [crypten.cryptensor(own, src=src) for src in range(comm.get().get_world_size())]
    return rank, crypten.cat(brought).get_plain_text().tolist()


assert each_brings_a_number() == [(rank, [11, 22, 22, 33, 33, 33]) for rank in range(3)]
