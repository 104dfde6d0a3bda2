"""Where tasks run. Each function gives every task with its outcome, as they finish."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from queue import SimpleQueue

from inktween.batch.filler import Filler, blender_program
from inktween.batch.tasks import Outcome, Task, perform
from inktween.errors import InktweenError

Results = Generator[tuple[Task, Outcome], None, None]
Progress = Callable[[Task, int, int], None]

CONNECT_SECONDS = 10


def run_locally(tasks: Sequence[Task], jobs: int, progress: Progress) -> Results:
    jobs = max(min(jobs, len(tasks)), 1)
    if jobs == 1 and blender_program():  # Starting a second Blender would only cost time.
        yield from ((task, perform(task, partial(progress, task))) for task in tasks)
        return
    fillers = [Filler(threads=(os.cpu_count() or 1) // jobs) for _ in range(jobs)]
    idle: SimpleQueue[Filler] = SimpleQueue()
    for filler in fillers:
        idle.put(filler)

    def run(task: Task) -> tuple[Task, Outcome]:
        filler = idle.get()
        try:
            return task, filler.perform(task, partial(progress, task))
        finally:
            idle.put(filler)

    pool = ThreadPoolExecutor(jobs)
    try:
        for future in as_completed([pool.submit(run, task) for task in tasks]):
            yield future.result()
    except BaseException:  # such as Ctrl+C
        pool.shutdown(wait=False, cancel_futures=True)
        for filler in fillers:
            filler.stop()
        raise
    finally:
        pool.shutdown()
        for filler in fillers:
            filler.close()


def run_on_cluster(tasks: Sequence[Task], address: str, notify: Callable[[str], None]) -> Results:
    try:
        import distributed
    except ImportError:
        raise InktweenError(
            "--scheduler needs Dask: install Inktween with its [dask] extra"
        ) from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InktweenError(f"{address}: no Dask scheduler answers there ({error})") from None
    with client:
        if not client.nthreads():
            notify(f"{address}: has no workers yet; waiting for them")
        futures = dict(zip(client.map(_on_worker, tasks, pure=False), tasks, strict=True))
        for future in distributed.as_completed(futures, loop=client.loop):
            task = futures[future]
            try:
                outcome = future.result()
            except Exception as error:  # The worker died, or lacks Inktween.
                cause = str(error).partition("\n")[0] or type(error).__name__
                outcome = Outcome("failed", f"{task.source}: the cluster failed it ({cause})")
            yield task, outcome


def _on_worker(task: Task) -> Outcome:
    """A worker runs tasks in threads, which Blender cannot share, so each gets a process."""
    filler = Filler()
    try:
        return filler.perform(task)
    finally:
        filler.close()
