class Error(RuntimeError):
    """What Tercet raises. The message names the cause, and holds no secret value."""

    __module__ = "tercet"


class RefusedError(Error, ValueError):
    """Bad usage, file, model or value, or what a policy forbids. The session stays usable."""

    __module__ = "tercet"


class PeerError(Error):
    """Another role or the network failed."""

    __module__ = "tercet"


class RangeError(Error, OverflowError):
    """A value left the range of the ring, or of its type."""

    __module__ = "tercet"


class CheatingError(Error):
    """Under `spdz2k`, a check has shown that a holder deviated from the protocol."""

    __module__ = "tercet"


BY_STATUS: dict[int, type[Error]] = {
    1: Error,
    2: RefusedError,
    3: PeerError,
    4: RangeError,
    5: CheatingError,
}
