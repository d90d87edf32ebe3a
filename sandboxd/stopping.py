"""How a process with several threads learns that it is to stop."""

import os
import signal


def listen() -> int:
    """A descriptor that turns readable at SIGTERM or Ctrl-C.

    A handler is not enough. The kernel may give the signal to any thread, and Python runs the
    handler only when the main one wakes for some other reason.
    """
    told, tell = os.pipe()
    os.set_blocking(tell, False)
    signal.set_wakeup_fd(tell)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    return told
