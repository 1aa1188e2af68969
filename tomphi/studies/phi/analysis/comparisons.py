"""comparisons.csv: models against each other and their baselines, and the trend over their size."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd

from tomphi.models.catalog import ModelInfo
from tomphi.stats import paired
from tomphi.studies.phi.analysis.cases import CASE
from tomphi.studies.phi.settings import PhiStudy

ByStimulus = dict[tuple[Any, ...], dict[str, np.ndarray]]  # by case, less its version; by measure
MODELS, BASELINE, SIZE = "models", "baseline", "size"
ALL_PAIRS = 8  # past so many models, each is compared with the next
NEAR = 0.1  # the most by which two layers that are compared differ, as shares of their depths


def _groups(
    study: PhiStudy, models: dict[str, ModelInfo]
) -> Iterator[tuple[str, list[ModelInfo], np.ndarray]]:
    """The kind of each comparison, its models, and their places on the line that is fitted."""
    own, two = [models[spec.label] for spec in study.models], np.arange(2.0)
    for pair in combinations(own, 2) if len(own) <= ALL_PAIRS else pairwise(own):
        yield MODELS, list(pair), two
    for spec in study.models:
        for baseline in study.baselines_of(spec):
            yield BASELINE, [models[baseline.label], models[spec.label]], two
    if len({model.parameters for model in own}) > 2:
        own.sort(key=lambda model: model.parameters)
        yield SIZE, own, np.log10([model.parameters for model in own])


def matched_layers(study: PhiStudy, models: list[ModelInfo]) -> Iterator[list[int]]:
    """A layer of each model, where it and the first's are each other's nearest in depth."""
    layers = [np.array(study.layers_at(model.depth)) for model in models]
    shares = [own / model.depth for own, model in zip(layers, models, strict=True)]
    for at, share in enumerate(shares[0]):
        nearest = [int(np.abs(own - share).argmin()) for own in shares]
        found = [own[place] for own, place in zip(shares, nearest, strict=True)]
        mutual = all(np.abs(shares[0] - one).argmin() == at for one in found)
        if mutual and np.ptp(found) <= NEAR + 1e-9:
            yield [int(own[place]) for own, place in zip(layers, nearest, strict=True)]


def table(study: PhiStudy, models: dict[str, ModelInfo], values: ByStimulus) -> pd.DataFrame:
    settings, rows = defaultdict(list), []
    for key in values:
        settings[key[:2]].append(key[2:])
    for kind, group, places in _groups(study, models):
        for layers in matched_layers(study, group):
            keys = [(model.label, layer) for model, layer in zip(group, layers, strict=True)]
            named = {"comparison": kind, "model": keys[-1][0], "layer": keys[-1][1]}
            named |= {"other": keys[0][0], "other_layer": keys[0][1]}
            for setting in settings[keys[0]]:
                each = [values[(*key, *setting)] for key in keys]
                for measure in each[0]:
                    found = paired.trend(np.array([own[measure] for own in each]), places)
                    case = dict(zip(CASE[2:], setting, strict=False))
                    rows.append(named | case | {"measure": measure} | vars(found))
    found_rows = pd.DataFrame(rows)
    if rows:
        by_kind = found_rows.groupby("comparison")["p"]
        familywise = by_kind.transform(lambda p: paired.corrected(p.to_numpy()))
        found_rows.insert(len(found_rows.columns) - 1, "p_familywise", familywise)
    return found_rows
