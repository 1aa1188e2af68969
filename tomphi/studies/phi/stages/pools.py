"""Each stimulus's responses with their scores, sorted so that a file's order changes nothing."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tomphi.studies.phi.corpus.endings import differ_at_the_end
from tomphi.studies.phi.corpus.text import words_of
from tomphi.studies.phi.settings import PhiStudy
from tomphi.studies.phi.stored_inputs import ScoredResponses

if TYPE_CHECKING:
    import pandas as pd

    from tomphi.studies.phi.corpus.corpus import Corpus


def _sorted(responses: "pd.DataFrame", everyone: "pd.DataFrame") -> "pd.DataFrame":
    source = everyone["response"].to_numpy()[responses["origin"]]
    keys = ["augmented", "response", "score", "source", "person", *responses.filter(["array"])]
    return responses.assign(source=source).sort_values(keys, kind="stable")


def _pool(key: tuple[str, str], ordered: "pd.DataFrame", roster: int) -> ScoredResponses:
    """A key that format 1 lacks is left out unless it is needed, so that pools keep their ids."""
    place = {row: position for position, row in enumerate(ordered.index)}
    pool: ScoredResponses = {
        "identity": list(key),
        "responses": ordered["response"].tolist(),
        "scores": ordered["score"].astype(float).tolist(),
        "origin": [place[row] for row in ordered["origin"]],
    }
    if roster:
        pool["people"] = ordered["person"].tolist()
        pool["roster"] = roster
    if "array" in ordered:
        pool["arrays"] = ordered["array"].tolist()
    return pool


def _differ_at_the_end(corpus: "Corpus", texts: list[str], rows: list[int]) -> bool:
    """Beside arrays, texts that are far shorter are only labels."""
    words = list(map(words_of, texts))
    if not corpus.arrays:
        return differ_at_the_end(words)
    marks = [corpus.arrays.marks[row] for row in rows]
    are_texts = 2 * sum(map(len, words)) > sum(map(len, marks))
    return differ_at_the_end(marks) or (are_texts and differ_at_the_end(words))


def each(
    study: PhiStudy, corpus: "Corpus", people: "pd.Series | None"
) -> Iterator[tuple[tuple[str, str], ScoredResponses, list[int], bool]]:
    """A stimulus; its pool; the rows of its arrays, if any; and whether only its endings differ.

    `people` numbers each response's author, if shuffles keep those together. A `window` says
    which tokens count, so the endings are then not looked at.
    """
    scores = corpus.responses["score"].astype(object).map(corpus.scale.number)
    everyone = corpus.responses.assign(score=scores, person=-1 if people is None else people)
    on_papers_scale = everyone.groupby("task")["score"].agg(corpus.scale.is_papers)
    roster = int(everyone["person"].max()) + 1
    for key, responses in everyone.groupby(["task", "stimulus"]):
        ordered = _sorted(responses, everyone)
        pool = _pool(key, ordered, roster)
        rows = ordered["row"].tolist() if corpus.arrays else []
        if corpus.scale.ordered and not on_papers_scale[key[0]]:
            pool["trend"] = True
        if study.window:
            pool["window"] = study.window_size
        at_the_end = not study.window and _differ_at_the_end(corpus, pool["responses"], rows)
        if study.is_ensemble and (at_the_end or study.window_size < 0):
            pool["from_end"] = True
        yield key, pool, rows, at_the_end
