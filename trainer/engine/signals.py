"""Defers SIGINT and SIGTERM until the loop can save."""

import os
import signal
import threading
import time
from types import FrameType
from typing import Any, Self

from trainer.platforms import STOP_SIGNALS, in_notebook

DEBOUNCE_SECONDS = 0.1  # a launcher may pass on a Ctrl-C that the terminal has already delivered


class Signals:
    """While entered, the first signal only sets `received`; a second Ctrl-C exits immediately."""

    def __init__(self) -> None:
        self.received = 0
        self.received_at = 0.0
        self.previous_handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self.previous_handlers = {number: signal.signal(number, self._handle_signal) for number in STOP_SIGNALS}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self.previous_handlers.items():
            signal.signal(number, handler)

    def _handle_signal(self, number: int, _: FrameType | None) -> None:
        if not self.received:
            self.received, self.received_at = number, time.monotonic()
        elif number == signal.SIGINT and time.monotonic() - self.received_at > DEBOUNCE_SECONDS:
            if in_notebook():  # whose kernel must live on
                raise KeyboardInterrupt
            os.write(2, b"\x1b[?25h\n" if os.isatty(2) else b"")  # the progress bar has hidden the cursor
            os._exit(128 + number)
