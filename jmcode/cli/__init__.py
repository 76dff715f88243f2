"""The jmcode command."""

import gc
import os
import signal
from typing import NoReturn


def main() -> NoReturn:
    """Run the command as a process of its own."""
    # Terminate silently on these signals, as other filters do. An ignored SIGINT stays ignored.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    _reserve_standard_descriptors()
    # Imports create no garbage, and collections would take a tenth of the start-up time.
    gc.set_threshold(100_000)
    from jmcode.cli.app import run_app

    # Everything is flushed and closed by now. Tearing down Python and LLVM would only take time.
    os._exit(run_app())


def _reserve_standard_descriptors() -> None:
    """Open /dev/null on closed descriptors 0 to 2, in the opposite mode so that I/O fails."""
    for descriptor, opposite_mode in enumerate((os.O_WRONLY, os.O_RDONLY, os.O_RDONLY)):
        try:
            os.fstat(descriptor)
        except OSError:
            os.open(os.devnull, opposite_mode)
