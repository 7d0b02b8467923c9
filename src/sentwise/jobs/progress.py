"""The progress bar of a job."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sentwise.io.readers import Reader
from sentwise.io.writers import Output

_DISPLAY_DELAY_SECONDS = 0.5
_POLL_INTERVAL_SECONDS = 0.25


@contextmanager
def show_progress(readers: Sequence[Reader], output: Output) -> Iterator[None]:
    """Show the bytes that `readers` have read, if standard error is a terminal and `output` is not."""
    if not sys.stderr.isatty() or (output is None and sys.stdout.isatty()):
        yield
        return
    from tqdm import tqdm

    finished = threading.Event()
    total_bytes = sum(reader.source.size or 0 for reader in readers) or None

    def update_bar() -> None:
        with tqdm(total=total_bytes, unit="B", unit_scale=True, leave=False, delay=_DISPLAY_DELAY_SECONDS) as bar:
            while not finished.wait(_POLL_INTERVAL_SECONDS):
                bar.update(sum(reader.get_bytes_read() for reader in readers) - bar.n)

    thread = threading.Thread(target=update_bar, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
