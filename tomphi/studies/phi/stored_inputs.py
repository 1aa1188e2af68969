"""The form in which a run of the Φ study keeps its inputs, and its tasks name them."""

from typing import Any, NotRequired, TypedDict

EXTRACT, PHI = "extract", "phi"  # the stages
TOKENS = -1  # among an extraction task's layers, it asks for the tokens themselves


class Tokens(TypedDict):
    """Under one model, start tokens included."""

    stimulus: int
    responses: int  # of the distinct ones
    cells: list[int]  # of each score


class Reading(TypedDict):
    """How a source other than the attended one has the model read its texts."""

    source: str
    prompt: str
    chat: bool
    heads: bool


class Choice(TypedDict):
    """What becomes of the states before nodes are drawn: see `segments.Chosen`."""

    directions: list[list[float]] | None
    dimensions: list[int] | None


class Texts(TypedDict):
    """All that a forward pass needs of a stimulus. The user's arrays go by their digests."""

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
    arrays: NotRequired[list[str]]  # the digests of the user's, which `Texts` then holds
    window: NotRequired[int]  # see `segments.Window`
    from_end: NotRequired[bool]  # see `ensemble.Ensemble`


def names_of(pool: ScoredResponses) -> list[str]:
    """What each response's states go by: its text, or the digest of its array."""
    return pool.get("arrays", pool["responses"])


def distinct(pool: ScoredResponses) -> list[str]:
    """Those names, in the order in which their states are stored."""
    return sorted(set(names_of(pool)))


class Story(TypedDict):
    """What a model reads of a stimulus, by the digests of stored inputs."""

    texts: str  # its `Texts`
    spans: dict[str, str]  # each kind's labels


class StimulusEntry(Story):
    """One stimulus."""

    task: str
    stimulus: str
    scores: list[float]
    pool: str  # the stored input that holds its `ScoredResponses`
    tokens: dict[str, Tokens]  # by model
    wrong: NotRequired[dict[str, Story]]  # its responses with another's story, by a baseline's seed
    rows: NotRequired[list[int]]  # of the user's arrays, for each of its responses


class Data(TypedDict):
    """The stored input that the manifest names."""

    stimuli: list[StimulusEntry]
    spans: list[str]
    layers: dict[str, list[int]]  # by model
    corpus: dict[str, Any]  # the summary that `check` prints
    choices: NotRequired[dict[str, dict[str, str]]]  # the digest of a `Choice`, by model and layer
    arrays: NotRequired[dict[str, str]]  # that of the file of the user's, by that of their `Texts`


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
    choice: NotRequired[str]  # that of its `Choice`
