"""The form in which a run of the Φ study keeps its inputs, and its tasks name them."""

from typing import Any, NotRequired, TypedDict

EXTRACT, PHI = "extract", "phi"  # the stages
TOKENS = -1  # among an extraction task's layers, it asks for the tokens themselves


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
    """A stimulus's *pool*: each list has an entry for each of its responses."""

    identity: list[str]  # task and stimulus
    responses: list[str]
    scores: list[float]
    origin: list[int]  # a paraphrase's source; an original's own position
    people: NotRequired[list[int]]  # these two are `Responses`'s, where shuffles keep people whole
    roster: NotRequired[int]
    trend: NotRequired[bool]  # the ladder reads the scores as one scale, and not pair by pair


class StimulusEntry(TypedDict):
    """One stimulus, with the digests of the stored inputs that hold the rest."""

    task: str
    stimulus: str
    scores: list[float]
    texts: str  # the stored input that holds its `Texts`
    pool: str  # that of its `ScoredResponses`
    spans: dict[str, str]  # that of each kind's labels
    tokens: dict[str, Tokens]  # by model


class Data(TypedDict):
    """The stored input that the manifest names."""

    stimuli: list[StimulusEntry]
    spans: list[str]
    layers: dict[str, list[int]]  # by model
    corpus: dict[str, Any]  # the summary that `check` prints


class SeriesFields(TypedDict):
    """All that decides a stimulus's series at one setting."""

    states: str  # see `grid.states_key`
    layer: int
    pool: str
    attention: str
    span: str
    labels: str
    weights: list[float] | None
    control: str
    method: str  # the stored input that holds the `Recipe`
