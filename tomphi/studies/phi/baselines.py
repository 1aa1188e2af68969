"""Baselines: no model, a model without its training, responses without their order or their story.

Each is one more model of the grid. Their tests are a family apart, so they change no verdict.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tomphi.errors import InputError
from tomphi.runs.stored import digest
from tomphi.settings.models import WRONG_STORY, Baseline, ModelSpec

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

NONE = "none"  # in the tables' `baseline` column, for a model itself
Key = tuple[str, str]  # task and stimulus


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


def wrong_stories(texts: dict[Key, str], seed: int) -> dict[Key, Key]:
    """For each stimulus, the next in a random ring that has another text; of its task, if any."""
    if len(set(texts.values())) < 2:
        raise InputError(
            f"baselines: {WRONG_STORY!r} needs two different stories, and there is one"
        )
    ring = sorted(texts, key=lambda key: (digest([seed, texts[key]]), key))
    wrong = {}
    for at, key in enumerate(ring):
        others = [other for other in ring[at:] + ring[:at] if texts[other] != texts[key]]
        wrong[key] = next((other for other in others if other[0] == key[0]), others[0])
    return wrong


def shuffle_words(text: str, seed: int | None) -> str:
    """A text's words in a random order that depends on the text and the seed alone."""
    words = text.split()
    stem = hashlib.sha256(json.dumps([seed, text]).encode()).digest()
    order = sorted(range(len(words)), key=lambda at: hashlib.sha256(stem + b"%d" % at).digest())
    return " ".join(words[at] for at in order)
