"""Made-up samples that take each of the study's kernels through its real types, to compile it."""

from typing import Any

import numpy as np


def engine(version: str) -> None:
    """Φ under one version of IIT."""
    from tomphi import iit

    iit.phi(np.full((4, 2), 0.5), version)


def search() -> None:
    """The paper's way from attended states to counts, under both controls."""
    _draw("paper", ["temporal", "spatial"])


def ensemble() -> None:
    """The same for the ensemble, under its default control."""
    _draw("ensemble", ["temporal"])


def on_request() -> None:
    """Surrogates and Lempel-Ziv complexity."""
    from tomphi.measures.lempel_ziv import complexity
    from tomphi.measures.surrogates import surrogate
    from tomphi.network import streams

    complexity(np.arange(8) % 4, 2)
    surrogate(np.arange(8) % 4, 2, streams.numbers(streams.stream(0), 1)[0])


def _draw(method: Any, controls: list[str]) -> None:
    from tomphi.network import independence, transitions
    from tomphi.network.method import SamplingMethod
    from tomphi.network.sampling import Responses, draw_networks
    from tomphi.studies.phi.sources.attended.attention import Pool, Stimulus

    random = np.random.default_rng(0)
    stimulus = Stimulus(random.normal(size=(60, 64)), "standardized")
    scores = random.normal(size=(40, 10, 59))
    pool = Pool(stimulus, np.full(40, 10), scores.__getitem__)
    responses = Responses(("task", "stimulus"), np.arange(40) % 2, np.arange(40))
    for control in controls:
        draw_networks(
            pool, responses, SamplingMethod(method=method), control, seed=0, permutation=1
        )
    transitions.assumptions(np.arange(8) % 4, 2, "observed")
    independence.p_value(np.ones((4, 4), int))


def regression() -> None:
    """Criterion 3's classifier."""
    from tomphi.stats.logistic import fold_aucs

    features = np.random.default_rng(0).normal(size=(8, 2))
    fold_aucs(features, np.arange(8) % 2, np.arange(8)[None] < 2)
