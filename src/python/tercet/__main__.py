"""The `tercet` command."""

import os
import signal
import sys
from typing import NoReturn

from tercet._command import COMMAND


def main() -> NoReturn:
    if sys.argv[1:2] == ["generate"]:
        from tercet._generate import command

        sys.exit(command.main(sys.argv[2:]))
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, which would be inherited
        signal.signal(number, signal.SIG_DFL)
    os.environ.setdefault("TERCET_PYTHON", sys.executable)  # which reads Parquet and .xlsx
    os.execv(COMMAND, ["tercet", *sys.argv[1:]])


if __name__ == "__main__":
    main()
