"""A secret PyTorch tensor under CrypTen's names. `_methods` adds the operations."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import torch
from torch.utils._pytree import tree_map_only

from tercet import _display
from tercet._clear import is_secret_torch_tensor
from tercet._errors import RefusedError
from tercet._torch import device
from tercet.crypten._errors import Unsupported, lacking
from tercet.crypten._world import world
from tercet.crypten.config import require_precision


class Ptype(enum.Enum):
    """Only a label, since Tercet converts between kinds of shares by itself."""

    arithmetic = 0
    binary = 1

    def __str__(self) -> str:
        return f"ptype.{self.name}"


_lacks = lacking(
    "an encrypted tensor",
    {
        "share _tensor from_shares encoder reveal": "shares are not exposed, so use get_plain_text",
        "item numpy tolist": "open it with get_plain_text first",
        "cuda": "Tercet computes on the CPU, so delete the call",
    },
    "for PyTorch's own method, call it as a function, such as torch.NAME(x)",
)


def secret_of(value: Any) -> Any:
    """An operand for PyTorch. A clear tensor is taken from rank 0, and shared."""
    if isinstance(value, MPCTensor):
        return value._secret
    if isinstance(value, torch.Tensor) and not is_secret_torch_tensor(value):
        shared = world().share(value, 0)
        return shared.float() if shared.is_floating_point() else shared
    return value


def wrapped(value: Any) -> Any:
    """Each secret PyTorch tensor in `value` as an `MPCTensor`."""
    return tree_map_only(
        torch.Tensor, lambda x: MPCTensor._of(x) if is_secret_torch_tensor(x) else x, value
    )


def through_torch(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Calls a function of PyTorch's on encrypted tensors."""
    args, options = tree_map_only((MPCTensor, torch.Tensor), secret_of, (args, options))
    with world().common_randomness():
        return wrapped(function(*args, **options))


class MPCTensor:
    """`tensor` is read only at the party `src`. The others learn its shape and type."""

    __slots__ = ("_secret", "ptype", "src")
    _secret: Any
    __array_ufunc__ = None  # so that NumPy's scalars leave the arithmetic to this class

    def __init__(
        self,
        tensor: Any,
        ptype: Ptype = Ptype.arithmetic,
        device: Any = None,
        *,
        src: int = 0,
        requires_grad: bool = False,
        precision: int | None = None,
        broadcast_size: bool = False,
    ) -> None:
        require_cpu(device)
        if precision is not None:
            require_precision(precision)
            world().require_settings(precision)
        if isinstance(tensor, MPCTensor):
            raise RefusedError("the tensor is encrypted already; use `clone` for a copy")
        own = torch.as_tensor(tensor) if world().acts_for(src) else None
        shared = world().share(own, src)
        stays_whole = ptype is Ptype.binary and not shared.is_floating_point()
        self._secret = shared.long() if stays_whole else shared.float()
        self.ptype, self.src = ptype, src
        self.requires_grad = requires_grad

    @classmethod
    def _of(cls, secret: Any, ptype: Ptype = Ptype.arithmetic) -> MPCTensor:
        tensor = object.__new__(cls)
        tensor._secret, tensor.ptype = secret, ptype
        return tensor

    @classmethod
    def new(cls, *args: Any, **options: Any) -> MPCTensor:
        return cls(*args, **options)

    def get_plain_text(self, dst: int | None = None) -> Any:
        """Opens it to all parties. With `dst`, that one gets it, and the others get None."""
        return world().reveal(self._secret, dst)

    @property
    def shape(self) -> Any:
        return self._secret.shape

    @property
    def device(self) -> Any:
        return torch.device("cpu")

    is_cuda = False

    @property
    def requires_grad(self) -> bool:
        return bool(self._secret.requires_grad)

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        self._secret.requires_grad_(value)

    @property
    def grad(self) -> Any:
        return wrapped(self._secret.grad)

    @grad.setter
    def grad(self, value: Any) -> None:
        self._secret.grad = secret_of(value)

    @property
    def data(self) -> Any:
        return wrapped(self._secret.detach())

    @data.setter
    def data(self, value: Any) -> None:
        self._secret.data = secret_of(value)

    def backward(self, grad_input: Any = None) -> None:
        """A tensor of any shape starts from ones."""
        start = torch.ones_like(self._secret) if grad_input is None else secret_of(grad_input)
        self._secret.backward(start)

    def to(
        self, target: Any = None, *, ptype: Ptype | None = None, device: Any = None
    ) -> MPCTensor:
        ptype = target if isinstance(target, Ptype) else ptype
        require_cpu(device if isinstance(target, Ptype) else target or device)
        if ptype is None:
            return self
        secret = self._secret.float() if ptype is Ptype.arithmetic else self._secret
        return MPCTensor._of(secret, ptype)

    def cpu(self) -> MPCTensor:
        return self

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), options: Any = None
    ) -> Any:
        name = getattr(function, "__name__", "")
        if name.endswith("_") and not name.endswith("__") and isinstance(args[0], torch.Tensor):
            if not is_secret_torch_tensor(args[0]):
                raise RefusedError("a clear tensor cannot take an encrypted value in place")
        return through_torch(function, *args, **(options or {}))

    def __getitem__(self, key: Any) -> Any:
        return MPCTensor._of(self._secret[public_index(key)], self.ptype)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._secret[public_index(key)] = secret_of(value)

    def __len__(self) -> int:
        return len(self._secret)

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(len(self)))

    def __bool__(self) -> NoReturn:
        raise RuntimeError(
            "an encrypted tensor is neither true nor false; choose with crypten.where, or open it "
            "with get_plain_text"
        )

    def __hash__(self) -> int:
        return id(self._secret)

    def __deepcopy__(self, memo: Any) -> MPCTensor:
        copy = self._secret.detach().clone().requires_grad_(self.requires_grad)
        return MPCTensor._of(copy, self.ptype)

    def __reduce_ex__(self, protocol: Any) -> NoReturn:
        raise Unsupported(
            "an encrypted tensor cannot be saved or leave its process; open it with "
            "get_plain_text, or have workers keep it with tercet.Session.save"
        )

    def __repr__(self) -> str:
        return f"MPCTensor(<secret>, size={tuple(self.shape)}, ptype={self.ptype})"

    def _repr_html_(self) -> str:
        array = device.unwrap(self._secret)
        return _display.secret("Encrypted tensor", array, "required" * self.requires_grad)

    def __getattr__(self, name: str) -> Any:
        _lacks(name)


def require_cpu(place: Any) -> None:
    if place is not None and str(place) != "cpu":
        raise Unsupported(f"Tercet computes on the CPU, not on {place}; leave the device out")


def public_index(key: Any) -> Any:
    """As in CrypTen, a clear index is public, and must be the same at all parties."""
    if isinstance(key, tuple):
        return tuple(map(public_index, key))
    if isinstance(key, MPCTensor):
        return key._secret.long()
    if not isinstance(key, torch.Tensor) and not hasattr(key, "__array__"):
        return key
    index = torch.as_tensor(key)
    return index.item() if index.dim() == 0 else device.public(index)
