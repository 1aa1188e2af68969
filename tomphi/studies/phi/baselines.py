"""Baselines: no model at all, a model without its training, or responses without their order.

Each is one more model of the grid. Their tests are a family apart, so they change no verdict.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tomphi.settings.models import Baseline, ModelSpec

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

NONE = "none"  # in the tables' `baseline` column, for a model itself


def derived(model: ModelSpec, kinds: Sequence[str], seeds: Sequence[int]) -> Iterator[Baseline]:
    for kind in kinds:
        for seed in seeds:
            words = kind.replace("_", " ") + (f", seed {seed}" if list(seeds) != [0] else "")
            own: dict[str, Any] = {
                "label": f"{model.label} ({words})",
                "baseline": kind,
                "baseline_seed": seed,
            }
            yield Baseline.model_construct(**(dict(model) | own))


def families(table: "pd.DataFrame") -> list["np.ndarray"]:
    """The rows of the models themselves, and those of their baselines, if there are any."""
    own = (table["baseline"] == NONE).to_numpy()
    return [rows for rows in (own, ~own) if rows.any()]


def shuffle_words(text: str, seed: int | None) -> str:
    """A text's words in a random order that depends on the text and the seed alone."""
    words = text.split()
    stem = hashlib.sha256(json.dumps([seed, text]).encode()).digest()
    order = sorted(range(len(words)), key=lambda at: hashlib.sha256(stem + b"%d" % at).digest())
    return " ".join(words[at] for at in order)
