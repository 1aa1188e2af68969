"""The points of a Φ study's grid, and the identity of each."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from tomphi.models.catalog import ModelInfo
from tomphi.runs.manifest import Versions
from tomphi.runs.stored import digest
from tomphi.settings.models import WRONG_STORY
from tomphi.studies.phi.settings import PhiStudy
from tomphi.studies.phi.stored_inputs import (
    EXTRACT,
    PHI,
    Data,
    Reading,
    SeriesFields,
    StimulusEntry,
    Story,
)


@dataclass(frozen=True)
class Series:
    """One stimulus at one setting. It has a sample for each score, seed and permutation."""

    key: str
    stimulus: int  # its position in the run's list of stimuli
    fields: SeriesFields


def story_of(model: ModelInfo, stimulus: StimulusEntry) -> Story:
    """What this model reads for a stimulus."""
    if model.baseline == WRONG_STORY:
        return stimulus["wrong"][str(model.baseline_seed)]
    return stimulus


def states_key(
    model: ModelInfo, stimulus: StimulusEntry, versions: Versions, reading: Reading | None = None
) -> str:
    """The name of what is stored of a stimulus's texts, under one model and source."""
    if model.is_arrays:
        return stimulus["texts"]
    identity = [model.identity, story_of(model, stimulus)["texts"], *filter(None, [reading])]
    return digest(identity, versions.of(EXTRACT, model.label))


def series_at(
    study: PhiStudy, data: Data, model: ModelInfo, layer: int, versions: Versions
) -> Iterator[Series]:
    """Every series of one model and layer: by stimulus, attention, span and control."""
    method = digest(study.recipe.identity())
    choice = data.get("choices", {}).get(model.label, {}).get(str(layer))
    for position, stimulus in enumerate(data["stimuli"]):
        states = states_key(model, stimulus, versions, study.reading)
        for attention, span, control in product(study.modes, stimulus["spans"], study.controls):
            fields = SeriesFields(
                states=states,
                layer=layer,
                pool=stimulus["pool"],
                attention=attention,
                span=span,
                labels=story_of(model, stimulus)["spans"][span],
                weights=None if span == "entire" else list(study.span_weights),
                control=control,
                method=method,
            )
            if choice:
                fields["choice"] = choice
            yield Series(digest(fields, versions.of(PHI, model.label)), position, fields)
