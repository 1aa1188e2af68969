"""Run every missing shard on this machine, in a pool of processes."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed, wait
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from loky import BrokenProcessPool, ProcessPoolExecutor, cpu_count, process_executor
from tqdm import tqdm

from tomphi import atomic
from tomphi.collector import collect_seldom
from tomphi.errors import InputError, RunError
from tomphi.models.catalog import fetch
from tomphi.models.loading import require_libraries
from tomphi.runs.execute import run_shard
from tomphi.runs.kinds import study_of
from tomphi.runs.manifest import Run, Stage
from tomphi.runs.protocol import Missing, Resources
from tomphi.runs.status import missing_shards

ONE_THREAD = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")},
    "VECLIB_MAXIMUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
}
Result = TypeVar("Result")


def _start_worker(parent: int) -> None:
    """Stop this worker if its parent is killed, which gives it no other sign."""
    collect_seldom()
    # loky restarts a worker that grows by 300 MB, as one does that loads a model.
    process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@lru_cache(maxsize=1)
def _opened(folder: Path) -> Run:
    return Run(folder)


def _work(folder: Path, stage: str, index: int, device: str, threads: int) -> None:
    run_shard(_opened(folder), stage, index, device, threads)


@contextmanager
def _pool(processes: int) -> Iterator[ProcessPoolExecutor]:
    pool = ProcessPoolExecutor(
        processes, initializer=_start_worker, initargs=(os.getpid(),), env=ONE_THREAD
    )
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def count_workers(workers: int | None) -> int:
    if workers is not None and workers < 1:
        raise InputError(f"workers must be 1 or more, not {workers}")
    return workers or cpu_count()


def in_parallel(
    calls: Sequence[Callable[[], Result]], workers: int | None, name: str, progress: bool
) -> list[Result]:
    """Each call's result, from a pool of processes with one thread each."""
    try:
        with _pool(max(1, min(count_workers(workers), len(calls)))) as pool:
            futures = tqdm([pool.submit(call) for call in calls], name, disable=not progress)
            return [one.result() for one in futures]
    except BrokenProcessPool as error:
        raise RunError(
            "a worker was killed, most often for lack of memory; try fewer --workers"
        ) from error


def _run_stage(
    run: Run,
    stage: Stage,
    indices: list[int],
    pool: ProcessPoolExecutor,
    resources: Resources,
    progress: bool,
) -> None:
    how = resources.device, resources.threads
    futures = [pool.submit(_work, run.folder, stage.name, index, *how) for index in indices]
    with tqdm(
        desc=stage.name,
        unit="shard",
        total=len(stage.shards),
        initial=len(stage.shards) - len(indices),
        disable=not progress,
        mininterval=1,
    ) as bar:
        for future in as_completed(futures):
            future.result()
            bar.update()


def _run_stages(run: Run, missing: Missing, workers: int, device: str, progress: bool) -> None:
    stages = [stage for stage in run.manifest.stages if stage.name in missing]
    processes = min(
        workers, max((len(missing[s.name]) for s in stages if not s.uses_model), default=1)
    )
    study, name = study_of(run.manifest.kind), stages[0].name
    # Each worker would compile the same kernels. They share them out, while the model runs.
    warmups = study.warmups(study.settings_of(run)) if processes > 1 else []
    try:
        with _pool(processes) as plain:
            compiling = [plain.submit(warmup) for warmup in warmups]
            for stage in stages:
                work = run, stage, missing[name := stage.name]
                if stage.uses_model:
                    # A model is loaded once, in one process, whose threads take a batch each.
                    with _pool(1) as own:
                        _run_stage(*work, own, Resources(device, workers), progress)
                else:
                    wait(compiling)
                    _run_stage(*work, plain, Resources(device), progress)
    except BrokenProcessPool as error:
        raise RunError(
            f"a worker of the {name} stage was killed, most often for lack of memory. "
            "Finished shards are kept: run again, with fewer --workers if need be"
        ) from error


def run_locally(
    run: Run, workers: int | None = None, device: str = "auto", progress: bool = True
) -> None:
    workers = count_workers(workers)
    atomic.sweep(run.folder)
    if missing := missing_shards(run):
        study = study_of(run.manifest.kind)
        study.require(study.settings_of(run))
    needed = {
        task.get("model")
        for stage in run.manifest.stages
        if stage.uses_model
        for index in missing.get(stage.name, [])
        for task in stage.shards[index].tasks
    }
    for label, model in run.manifest.models.items():
        if label in needed:
            require_libraries(model)
            fetch(model)
    if missing:
        _run_stages(run, missing, workers, device, progress)
