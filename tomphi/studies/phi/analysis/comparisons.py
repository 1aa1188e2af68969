"""comparisons.csv: models against each other and their baselines, and the trend over their size."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd

from tomphi.models.catalog import ModelInfo, sizes_for_a_trend
from tomphi.settings.models import NO_MODEL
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
    studied = [models[spec.label] for spec in study.studied]
    two_places = np.arange(2.0)
    pairs = combinations(studied, 2) if len(studied) <= ALL_PAIRS else pairwise(studied)
    for pair in pairs:
        yield MODELS, list(pair), two_places
    for spec in study.studied:
        for baseline in study.baselines_of(spec):
            yield BASELINE, [models[baseline.label], models[spec.label]], two_places
    if sizes_for_a_trend(studied) and not study.node_sets:
        by_size = sorted(studied, key=lambda model: model.parameters)
        yield SIZE, by_size, np.log10([model.parameters for model in by_size])


def matched_layers(study: PhiStudy, models: list[ModelInfo]) -> Iterator[list[int]]:
    """A layer of each model, where it and the first's are each other's nearest in depth."""
    if models[0].baseline == NO_MODEL:  # it has one layer, which stands beside every other
        yield from ([0, layer] for layer in study.layers_of(models[1]))
        return
    layers = [np.array(study.layers_at(model.depth)) for model in models]
    depths = [numbers / max(1, model.depth) for numbers, model in zip(layers, models, strict=True)]
    for position, depth in enumerate(depths[0]):
        nearest = [int(np.abs(shares - depth).argmin()) for shares in depths]
        matches = [shares[place] for shares, place in zip(depths, nearest, strict=True)]
        mutual = all(np.abs(depths[0] - match).argmin() == position for match in matches)
        if mutual and np.ptp(matches) <= NEAR + 1e-9:
            yield [int(numbers[place]) for numbers, place in zip(layers, nearest, strict=True)]


def table(study: PhiStudy, models: dict[str, ModelInfo], values: ByStimulus) -> pd.DataFrame:
    """A row for each comparison, setting and measure. Each kind is corrected as one family."""
    settings = defaultdict(list)  # by model and layer
    for key in values:
        settings[key[:2]].append(key[2:])
    rows = []
    for kind, group, places in _groups(study, models):
        for layers in matched_layers(study, group):
            keys = [(model.label, layer) for model, layer in zip(group, layers, strict=True)]
            names = {"comparison": kind, "model": keys[-1][0], "layer": keys[-1][1]}
            names |= {"other": keys[0][0], "other_layer": keys[0][1]}
            for setting in settings[keys[0]]:
                by_model = [values[(*key, *setting)] for key in keys]
                case = dict(zip(CASE[2:], setting, strict=False))
                for measure in by_model[0]:
                    test = paired.trend(np.array([model[measure] for model in by_model]), places)
                    rows.append(names | case | {"measure": measure} | vars(test))
    frame = pd.DataFrame(rows)
    if rows:
        by_kind = frame.groupby("comparison")["p"]
        familywise = by_kind.transform(lambda p: paired.corrected(p.to_numpy()))
        frame.insert(len(frame.columns) - 1, "p_familywise", familywise)
    return frame
