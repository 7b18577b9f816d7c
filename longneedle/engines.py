"""Who writes the shards: this process, a pool of local ones, or Ray."""

import os
import pickle
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, as_completed
from functools import lru_cache
from pathlib import Path

from longneedle.errors import LongneedleError, unknown
from longneedle.store.shards import ShardJob, Span

Progress = Callable[[int], object]
_MOST_WORKERS = 1024
# glibc would hand each long row's memory back to the system, and fault it in again for the next.
_KEEP_HEAP = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}


class Engine(ABC):
    @abstractmethod
    def write(self, job: ShardJob, spans: Sequence[Span], progress: Progress) -> None: ...

    def close(self) -> None:  # noqa: B027
        """Let go of whatever `write` started."""


def make_engine(name: str, workers: int | None, ray_address: str | None = None) -> Engine:
    if workers is not None and (type(workers) is not int or not 1 <= workers <= _MOST_WORKERS):
        raise LongneedleError(f"--workers must be from 1 to {_MOST_WORKERS:,}, not {workers!r}.")
    if name == "ray":
        from longneedle.ray_engine import RayEngine

        return RayEngine(workers, ray_address)
    if name != "local":
        raise unknown("engine", name, ["local", "ray"])
    if ray_address:
        raise LongneedleError("--ray-address needs --engine ray.")
    return _LocalEngine(workers or 1)


class _LocalEngine(Engine):
    def __init__(self, workers: int) -> None:
        self.workers = workers

    def write(self, job: ShardJob, spans: Sequence[Span], progress: Progress) -> None:
        if self.workers == 1 or len(spans) < 2:
            for span in spans:
                job.write(span, lambda: progress(1))
            return
        from loky import get_reusable_executor

        pool = get_reusable_executor(self.workers, initializer=_die_with_parent, env=_KEEP_HEAP)
        # The job holds the indexed haystack, so each worker reads it once, not once a shard.
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "job.pickle")
            path.write_bytes(pickle.dumps(job))
            try:
                for done in as_completed([pool.submit(_write, path, span) for span in spans]):
                    progress(done.result())
            except BaseException as error:
                pool.shutdown(kill_workers=True)
                if isinstance(error, BrokenExecutor):
                    raise LongneedleError(
                        "A worker died, perhaps out of memory. Run the same command with fewer "
                        "--workers; the finished shards are kept."
                    ) from None
                raise


def _die_with_parent() -> None:
    import signal

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=watch, args=(os.getppid(),), daemon=True).start()


@lru_cache(maxsize=1)
def _job(path: Path) -> ShardJob:
    return pickle.loads(path.read_bytes())


def _write(path: Path, span: Span) -> int:
    _job(path).write(span)
    return span.stop - span.start
