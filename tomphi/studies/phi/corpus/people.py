"""Who gave each response, for shuffles that keep a person's answers together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from tomphi.errors import InputError
from tomphi.studies.phi.corpus.corpus import Corpus
from tomphi.studies.phi.corpus.load import KEY

MOSTLY = 0.8  # of a person's pairs of answers that stay together


def _people(responses: pd.DataFrame) -> pd.Series:
    """Numbered in the order of their names. Each respondent type may number its own from 1."""
    return responses.groupby([responses["source"].fillna(""), "participant"]).ngroup()


def roster(corpus: Corpus) -> pd.Series:
    """Each response's person. All must have one, and nobody two answers to a stimulus."""
    responses, setting = corpus.responses, 'shuffle = "participants"'
    if (unnamed := responses["participant"] == "").any():
        raise InputError(
            f"{corpus.place(unnamed.idxmax())}: has no participant, and {setting} needs one in "
            "every row. Name their column under [columns], if it is not `participant`."
        )
    people = _people(responses)
    if (again := responses[KEY].assign(person=people).duplicated() & ~responses["augmented"]).any():
        name, stimulus = responses.loc[again.idxmax(), ["participant", "stimulus"]]
        raise InputError(
            f"{corpus.place(again.idxmax())}: participant {name!r} answers stimulus {stimulus!r} "
            f"a second time, and {setting} takes one answer each. If these are two people, give "
            "them different names."
        )
    return people


def _as_far_as_named(responses: pd.DataFrame) -> tuple[pd.Series, int]:
    """The same where a table is less tidy, and the number of answers that are a person's second.

    Such an answer, and one with no name, counts as another person's.
    """
    originals = responses[~responses["augmented"]]
    person = _people(originals)
    turn = originals.assign(person=person).groupby([*KEY, "person"]).cumcount()
    named = originals["participant"] != ""
    alone = pd.Series(originals.index, originals.index).mask(named, -1)
    numbers = originals.groupby([person, turn, alone]).ngroup()
    return responses["origin"].map(numbers), int((named & (turn > 0)).sum())


def kept_together(responses: pd.DataFrame) -> float:
    """How often a shuffle gives two of a person's answers in a task the scores of one person.

    It does so with the chance that someone who answered either stimulus answered both.
    """
    pairs = together = 0.0
    own = responses[~responses["augmented"] & (responses["participant"] != "")]
    for _, task in own.assign(person=_people(own)).groupby("task"):
        places = pd.factorize(task["stimulus"])[0], task["person"].to_numpy()
        answered = csr_array((np.ones(len(task)), places)).sign()
        both = (answered @ answered.T).tocoo()
        sizes, count = answered.sum(axis=1), both.data * (both.row != both.col)
        pairs += count.sum()
        together += (count**2 / (sizes[both.row] + sizes[both.col] - both.data)).sum()
    return together / pairs if pairs else np.nan


@dataclass(frozen=True)
class Shuffling:
    """What a study's shuffles deal."""

    people: pd.Series | None  # each response's person; None where responses are dealt singly
    notes: list[str]  # on why p may be too small


def settle(corpus: Corpus, shuffle: str | None, permutations: int) -> Shuffling:
    """With no `shuffle`, people are kept whole wherever one gave several answers."""
    responses, notes = corpus.responses, []
    named = responses[~responses["augmented"] & (responses["participant"] != "")]
    if shuffle == "participants":
        people = roster(corpus)
    elif shuffle is None and _people(named).duplicated().any():
        people, again = _as_far_as_named(responses)
        if again:
            notes.append(
                f"Answers that are not a participant's first to their stimulus: {again:,}. "
                "Shuffles take them for other people's, so p may be too small."
            )
    else:
        if permutations and not np.isnan(kept_together(responses)):
            notes.append(
                "Participants answered several stimuli, and the permutation test takes their "
                'answers for independent. shuffle = "participants" keeps each one\'s answers '
                "together."
            )
        return Shuffling(None, notes)
    if (share := kept_together(responses)) < MOSTLY:
        notes.append(
            f"Participants answered such different stimuli that a shuffle keeps only {share:.0%} "
            "of a person's pairs of answers together, so p may be too small."
        )
    return Shuffling(people, notes if permutations else [])
