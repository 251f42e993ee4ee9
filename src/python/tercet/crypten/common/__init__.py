from tercet.crypten.common import serial

__all__ = ["serial"]
