"""The grid of a Φ study as a run stores it, and the identity of each point on it."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any, NotRequired, TypedDict

from tomphi.models.catalog import ModelInfo
from tomphi.network.method import Method, Pooling
from tomphi.runs.manifest import Versions
from tomphi.runs.stored import digest
from tomphi.studies.phi.settings import PhiStudy

EXTRACT, PHI = "extract", "phi"  # the stages


class Tokens(TypedDict):
    """Under one model, start tokens included."""

    stimulus: int
    responses: int  # of the distinct ones
    cells: list[int]  # of each score


class Texts(TypedDict):
    """All that a forward pass needs of a stimulus."""

    stimulus: str
    responses: list[str]  # distinct, and sorted


class ScoredResponses(TypedDict):
    identity: list[str]  # task and stimulus
    responses: list[str]
    scores: list[float]
    origin: list[int]  # a paraphrase's source; an original's own position
    people: NotRequired[list[int]]  # these two are `Responses`'s, where shuffles keep people whole
    roster: NotRequired[int]
    trend: NotRequired[bool]  # the ladder reads the scores as one scale, and not pair by pair


class StimulusEntry(TypedDict):
    task: str
    stimulus: str
    scores: list[float]
    texts: str  # the stored input that holds its `Texts`
    pool: str  # that of its `ScoredResponses`
    spans: dict[str, str]  # that of each kind's labels
    tokens: dict[str, Tokens]  # by model


class Data(TypedDict):
    stimuli: list[StimulusEntry]
    spans: list[str]
    layers: dict[str, list[int]]  # by model
    corpus: dict[str, Any]  # the summary that `check` prints


@dataclass(frozen=True, kw_only=True)
class Recipe(Method):
    """The study keys that decide a sample, beside its place on the grid."""

    versions: tuple[str, ...]
    engine: str
    surrogates: int
    system: str = "whole"

    @classmethod
    def of(cls, study: PhiStudy) -> "Recipe":
        return cls(
            nodes=study.nodes,
            budgets=tuple(sorted(study.budgets)),
            markov_df=study.markov_df,
            unvisited=study.unvisited,
            length=study.length,
            draws=study.draws,
            min_tokens=study.min_tokens,
            threshold=study.threshold,
            signs=study.signs,
            pooling=Pooling() if study.method == "pooled" else None,
            versions=tuple(sorted(study.versions)),
            engine=study.engine,
            surrogates=study.surrogates,
            system=study.system,
        )

    @classmethod
    def read(cls, stored: dict[str, Any]) -> "Recipe":
        pooling = Pooling(**stored["pooling"]) if "pooling" in stored else None
        return replace(cls(**stored), pooling=pooling)

    def stored(self) -> dict[str, Any]:
        """A key that format 1 lacks is left out at its default, so that series keep their ids."""
        added = "draws", "min_tokens", "threshold", "signs", "pooling", "system"
        later = {key for key in added if getattr(self, key) == getattr(Recipe, key)}
        return {key: value for key, value in asdict(self).items() if key not in later}


class SeriesFields(TypedDict):
    states: str  # see `states_key`
    layer: int
    pool: str
    attention: str
    span: str
    labels: str
    weights: list[float] | None
    control: str
    method: str  # the stored input that holds the `Recipe`


@dataclass(frozen=True)
class Series:
    """One stimulus at one setting. It has a sample for each score, seed and permutation."""

    key: str
    stimulus: int  # its position in the run's list of stimuli
    fields: SeriesFields


def states_key(model: ModelInfo, stimulus: StimulusEntry, versions: Versions) -> str:
    return digest([model.identity, stimulus["texts"]], versions.of(EXTRACT, model.label))


def series_at(
    study: PhiStudy, data: Data, model: ModelInfo, layer: int, versions: Versions
) -> Iterator[Series]:
    method = digest(Recipe.of(study).stored())
    for position, stimulus in enumerate(data["stimuli"]):
        states = states_key(model, stimulus, versions)
        for attention, span, control in product(study.attention, stimulus["spans"], study.controls):
            fields = SeriesFields(
                states=states,
                layer=layer,
                pool=stimulus["pool"],
                attention=attention,
                span=span,
                labels=stimulus["spans"][span],
                weights=None if span == "entire" else list(study.span_weights),
                control=control,
                method=method,
            )
            yield Series(digest(fields, versions.of(PHI, model.label)), position, fields)
