"""Run batches through a model, on several threads, shrinking them if the GPU runs out of memory."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Semaphore
from typing import TypeVar

from tomphi.errors import RunError

Item = TypeVar("Item")
Result = TypeVar("Result")
log = logging.getLogger("tomphi")


def _halving(
    work: Callable[[Sequence[Item]], Sequence[Result]], batch: Sequence[Item]
) -> list[Result]:
    import torch

    try:
        with torch.inference_mode():
            return list(work(batch))
    except torch.OutOfMemoryError as error:
        if len(batch) == 1:
            raise RunError(
                "the GPU ran out of memory on the smallest batch; ask for more GPU memory, "
                'or set dtype = "bfloat16" or quantization = "4bit"'
            ) from error
    # Outside the handler, whose traceback would keep the failed batch's tensors alive.
    torch.cuda.empty_cache()
    log.warning(f"out of GPU memory: splitting a batch of {len(batch)} in two")
    half = len(batch) // 2
    return _halving(work, batch[:half]) + _halving(work, batch[half:])


@contextmanager
def threads_restored() -> Iterator[None]:
    """`run_batches` leaves torch with one thread; a caller may want its own number back."""
    import torch

    before = torch.get_num_threads()
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def whole_float32() -> Iterator[None]:
    """Keep every bit of float32, and then give the caller its own settings back.

    torch may round products to TF32 on a GPU, as it does convolutions by default, and to bfloat16
    on some CPUs. Its settings hold for all threads.
    """
    import torch

    backends = torch.backends
    switches: list[tuple[object, str, object]] = [(backends.cudnn, "allow_tf32", False)]
    if hasattr(backends, "fp32_precision"):  # from torch 2.9 on
        parts = [backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn]
        parts += [backends.mkldnn.matmul, backends.mkldnn.conv, backends.mkldnn.rnn]
        switches = [(part, "fp32_precision", "ieee") for part in parts]
    with ExitStack() as undo:
        for part, name, value in switches:
            undo.callback(setattr, part, name, getattr(part, name))
            setattr(part, name, value)
        undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        torch.set_float32_matmul_precision("highest")
        yield


def run_batches(
    work: Callable[[Sequence[Item]], Sequence[Result]],
    batches: Sequence[Sequence[Item]],
    threads: int = 1,
) -> Iterator[Result]:
    """Give the results of `work` on each batch, in order, as one stream.

    Each batch is computed by one thread from start to end, so its sums run in one order and
    the results do not depend on `threads`.
    """
    import torch

    def in_turn(batch: Sequence[Item]) -> list[Result]:
        with _cores(threads):
            return _halving(work, batch)

    torch.set_num_threads(1)
    with whole_float32():
        # The first batch runs alone: transformers installs its hooks on first use.
        for batch in batches[: 1 if threads > 1 else None]:
            yield from in_turn(batch)
        if threads > 1:
            for results in in_threads(in_turn, batches[1:], threads):
                yield from results


@cache
def _cores(count: int) -> Semaphore:
    """Calls of `run_batches` that run side by side share these."""
    return Semaphore(count)


def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Result]:
    """Each item's result, in order, from threads in which torch takes one core."""
    import torch

    with whole_float32():
        pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
        try:
            yield from pool.map(work, items)
        finally:
            pool.shutdown(cancel_futures=True)
