"""Handling of SIGINT, SIGTERM and SIGHUP: the command unwinds, and the process exits after a grace period."""

import os
import signal
import threading
import time
from types import FrameType

from sentwise.io.storage.atomic import remove_temporary_paths

_GRACE_PERIOD_SECONDS = 0.5
# Shells report termination by a signal as this value plus the signal number.
_SIGNAL_EXIT_CODE_BASE = 128


class InterruptHandler:
    """Installs signal handlers on construction, so that the first termination signal raises `KeyboardInterrupt`.

    Attributes:
        exit_code: The exit code that corresponds to the received signal.
    """

    def __init__(self) -> None:
        self.exit_code = _SIGNAL_EXIT_CODE_BASE + signal.SIGINT
        self._is_interrupted = False
        signal_numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
        self._previous_handlers = {
            number: handler for number in signal_numbers if (handler := signal.getsignal(number)) != signal.SIG_IGN
        }
        for signal_number in self._previous_handlers:
            signal.signal(signal_number, self._handle_signal)
        if os.name == "posix":
            # Python defers handlers during a long native call, but writes the signal number to the wakeup descriptor.
            read_descriptor, write_descriptor = os.pipe()
            os.set_blocking(write_descriptor, False)
            signal.set_wakeup_fd(write_descriptor, warn_on_full_buffer=False)
            os.register_at_fork(after_in_child=self._restore_handlers)
            threading.Thread(target=self._exit_after_signal, args=(read_descriptor,), daemon=True).start()

    def _handle_signal(self, signal_number: int, _frame: FrameType | None) -> None:
        if not self._is_interrupted:
            self._is_interrupted = True
            self.exit_code = _SIGNAL_EXIT_CODE_BASE + signal_number
            raise KeyboardInterrupt

    def _exit_after_signal(self, read_descriptor: int) -> None:
        while (signal_number := os.read(read_descriptor, 1)[0]) not in self._previous_handlers:
            pass
        time.sleep(_GRACE_PERIOD_SECONDS)
        remove_temporary_paths()
        os._exit(_SIGNAL_EXIT_CODE_BASE + signal_number)

    def _restore_handlers(self) -> None:
        """Restore the previous handlers in a forked worker, so that its signals do not terminate the parent."""
        signal.set_wakeup_fd(-1)
        for signal_number, handler in self._previous_handlers.items():
            signal.signal(signal_number, handler)
