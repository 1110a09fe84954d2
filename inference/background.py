"""A search on a thread of its own, and the limits that end it."""

import atexit
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait

from ..envs import MuZeroError
from .results import SearchResult
from .search import MAX_SIMULATIONS, checked_simulations

OnUpdate = Callable[[SearchResult], object]

_RUNNING: set["BackgroundSearch"] = set()


class Limits:
    """When a search ends. Another thread may change them while it runs."""

    def __init__(self, simulations: int | None, seconds: float | None) -> None:
        self.stopped = False
        self.set(simulations, seconds)

    def set(self, simulations: int | None, seconds: float | None) -> None:
        if seconds is not None and not 0 <= seconds < math.inf:
            raise MuZeroError(f"seconds must be finite and not negative, not {seconds}")
        self.simulations = checked_simulations(
            MAX_SIMULATIONS if simulations is None else simulations
        )
        self.deadline = math.inf if seconds is None else time.monotonic() + seconds


class BackgroundSearch:
    """Made by `Engine.start`. It also ends by itself once it has proved the position's value."""

    def __init__(
        self, search: Callable[[OnUpdate], SearchResult], limits: Limits, on_update: OnUpdate | None
    ) -> None:
        self.latest: SearchResult | None = None  # Refreshed at every update.
        self._limits = limits
        self._result: Future[SearchResult] = Future()

        def update(result: SearchResult) -> None:
            self.latest = result
            if on_update:
                on_update(result)

        def run() -> None:
            try:
                self.latest = search(update)
                self._result.set_result(self.latest)
            except Exception as error:
                self._result.set_exception(error)
            finally:
                _RUNNING.discard(self)

        _RUNNING.add(self)
        threading.Thread(target=run, name="muzero-search", daemon=True).start()

    @property
    def done(self) -> bool:
        return self._result.done()

    def limit(self, simulations: int | None = None, seconds: float | None = None) -> None:
        """Replaces the limits, with `seconds` counted from now: what a ponder hit needs."""
        self._limits.set(simulations, seconds)

    def wait(self) -> SearchResult:
        """The final result. Raises whatever the search raised."""
        return self._result.result()

    def stop(self) -> None:
        """Ends the search within one call of the network."""
        self._limits.stopped = True


@atexit.register
def _stop_all() -> None:
    """onnxruntime aborts the process if it is torn down in the middle of a call."""
    searches = list(_RUNNING)
    for search in searches:
        search.stop()
    wait([search._result for search in searches])
