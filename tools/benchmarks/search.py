"""The search of 20 budgets at the paper's width, against scikit-learn's PCA for each budget."""

import argparse
import tempfile
import time
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from tomphi.models.catalog import describe
from tomphi.models.hidden import hidden_states
from tomphi.models.loading import load_model
from tomphi.network.method import SamplingMethod
from tomphi.network.sampling import Responses, draw
from tomphi.settings.models import ModelSpec
from tomphi.studies.phi.sources.attended.attention import Pool, Stimulus
from tools.benchmarks import generated

WIDTH = 4096
SEEDS = range(42, 47)
CONTROLS = ("temporal", "spatial")


@cache
def stored_states(tokens: int = generated.POOL_TOKENS) -> tuple[np.ndarray, list[np.ndarray]]:
    """R, and each response's S under standardized attention, as a shard would read them."""
    random = np.random.default_rng(0)
    texts = [
        generated.text(random, generated.STIMULUS_TOKENS),
        *generated.responses(random, tokens),
    ]
    with tempfile.TemporaryDirectory() as folder:
        name = str(generated.write_model(Path(folder), WIDTH, depth=1))
        decoder = load_model(describe(ModelSpec(name=name, label=name)), head=False, device="cpu")
        states = dict(hidden_states(decoder, [decoder.tokens(text) for text in texts], [1]))
    stimulus = Stimulus(states[0][0], "standardized")
    return states[0][0], [stimulus.scores(states[i][0, 1:]) for i in range(1, len(texts))]


def _pool() -> Pool:
    states, scores = stored_states()
    lengths = np.array([len(one) for one in scores])
    return Pool(Stimulus(states, "standardized"), lengths, scores.__getitem__)


def ours(control: str, seeds: range = SEEDS) -> float:
    """Seconds a sample, from stored states to the chosen network."""
    count, method = len(stored_states()[1]), SamplingMethod()
    responses = Responses(("task", "stimulus"), np.zeros(count), np.arange(count))
    draw(_pool(), responses, method, control, 0)  # loads the kernels
    start = time.process_time()
    pool = _pool()
    for seed in seeds:
        draw(pool, responses, method, control, seed)
    return (time.process_time() - start) / len(seeds)


def with_scikit_learn(control: str) -> tuple[float, str]:
    """Seconds a sample for the PCA alone, on a series built beforehand, and the faster solver."""
    pool, seconds = _pool(), {"randomized": 0.0, "arpack": 0.0}
    for seed in SEEDS[:3]:
        random = np.random.default_rng(seed)
        order = random.permutation(len(pool.lengths))
        parts = [pool.attend(np.array([one]))[0] @ pool.stimulus.states for one in order]
        if control == "spatial":
            parts = [part[:, random.permutation(WIDTH)] for part in parts]
        series = np.ascontiguousarray(np.concatenate(parts))
        joins = np.cumsum(pool.lengths[order])
        for solver in seconds:
            start = time.process_time()
            for end in joins[np.searchsorted(joins, SamplingMethod().budgets)]:
                PCA(4, svd_solver=solver, random_state=0).fit_transform(series[:end])
            seconds[solver] += (time.process_time() - start) / 3
    return min((value, solver) for solver, value in seconds.items())


def _row(control: str, args: argparse.Namespace) -> dict[str, Any]:
    baseline, solver = with_scikit_learn(control)
    seconds = ours(control, range(42, 52))
    return {
        "what": f"search of 20 budgets at D = {WIDTH}, {control}",
        "baseline_s": baseline,
        "ours_s": seconds,
        "ratio": baseline / seconds,
        "note": f"a sample; scikit-learn's {solver} solver, PCA alone, against our whole search",
    }


ROWS = {f"search-{control}": partial(_row, control) for control in CONTROLS}
