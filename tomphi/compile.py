"""Compile every kernel into the cache: `python -m tomphi.compile`, as the Φ image does."""

import numpy as np

from tomphi import iit
from tomphi.network import independence, streams, transitions
from tomphi.network.attention import Pool, Stimulus
from tomphi.network.integration import surrogate_phi
from tomphi.network.sampling import Responses, draw
from tomphi.network.search import Method
from tomphi.stats.logistic import fold_aucs


def compile_all() -> None:
    """Run a small made-up sample down every path, so that each kernel meets its real types."""
    iit.compile_kernels()
    random = np.random.default_rng(0)
    stimulus = Stimulus(random.normal(size=(60, 64)), "standardized")
    scores = random.normal(size=(40, 10, 59))
    pool = Pool(stimulus, np.full(40, 10), scores.__getitem__)
    responses = Responses(("task", "stimulus"), np.arange(40) % 2, np.arange(40))
    for control in ("temporal", "spatial"):
        draw(pool, responses, Method(), control, seed=0, permutation=1)
    transitions.assumptions(np.arange(8) % 4, 2, "observed")
    independence.p_value(np.ones((4, 4), int))
    surrogate_phi(random.integers(4, size=50), 2, "4.0", 1, streams.stream(0))
    fold_aucs(random.normal(size=(8, 2)), np.arange(8) % 2, np.arange(8)[None] < 2)


if __name__ == "__main__":
    compile_all()
