"""How both commands begin and end. Only an error that nobody foresaw shows a traceback."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from trainer.cli.stdout import discard_stdout, translate_stdout_errors
from trainer.engine.memory import keep_freed_memory, reduce_gc_frequency
from trainer.errors import Interrupted, TrainerError
from trainer.platforms import STOP_SIGNALS, set_up_streams
from trainer.report.text import printable


@contextmanager
def as_command() -> Iterator[None]:
    """Set the process up for a command, and turn its errors into a message and an exit status."""
    set_up_streams()
    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")  # its warnings are advice on our code, not for users
    keep_freed_memory()  # which can't be undone, so it is not for the Python API
    reduce_gc_frequency()
    for number in STOP_SIGNALS:  # a shell starts background commands with SIGINT ignored
        signal.signal(number, _interrupt)
    try:
        with translate_stdout_errors():
            yield
    except TrainerError as error:
        if os.environ.get("HYDRA_FULL_ERROR") == "1":
            raise
        if os.environ.get("LOCAL_RANK", "0") == "0":
            print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(error.exit_status)
    except KeyboardInterrupt as interrupt:
        sys.exit(getattr(interrupt, "exit_status", 130))
    except BrokenPipeError:  # piped into head
        discard_stdout()
        sys.exit(1)


def _interrupt(number: int, _: FrameType | None) -> None:
    raise Interrupted(number)
