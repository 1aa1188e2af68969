"""A mindreading study's answer, from its main test under Holm's correction.

| the study has | its main test | corrected over |
| models | each one's accuracy on mental questions, against chance (2.1) | the models |
| a benchmark | each model's accuracy on all questions, against guessing | the models |
| people | their accuracy on mental questions, against chance (1.1, 1.8) | levels and groups |
| both | each model against people, on the mental questions that both answered (2.2) | the models |

If no model can be compared with people, the tests against chance of both are one family.
Tests against chance share their error rate with those of the parts in splits.csv.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from tomphi.runs.answer import MOST_WORDS, Answer
from tomphi.stats import paired
from tomphi.stats.formats import number, p_is, percent
from tomphi.stats.limits import ALPHA
from tomphi.studies.mindreading import hypotheses, orders, quoting, split_sentences, splits
from tomphi.studies.mindreading.findings import BLIND_MARGIN, easy_habits
from tomphi.studies.mindreading.tables import Tables
from tomphi.studies.mindreading.trials import retained
from tomphi.tables.text import capitalized, listing, quantity, quoted

Frames = dict[str, pd.DataFrame]
GROUPS = {"1.1": "who chose between two options", "1.8": "who judged true or false"}
BELIEFS = "questions about characters' beliefs"


def answer(tables: Tables) -> Answer:
    frames = tables.frames
    opening = ["This is a partial result."] if tables.missing else []
    compared = _corrected(_hypotheses(frames, "2.2"))
    if compared["tested"].any():
        found: bool | None = bool(compared["differs"].any())
        tested = compared[compared["tested"]]
        both = _shared_answers(tested["model"].iloc[0], tables)
        sentences = _with_split([*opening, *_of_models_and_people(compared, both, frames)], frames)
        quote = quoting.against_people(tested, both, BELIEFS)
        return Answer.of(sentences, found, _warnings(frames), quote)
    parts_tested = "splits" in frames and frames["splits"]["p"].notna().any()
    chance = _corrected(_against_chance(frames), splits.FAMILIES if parts_tested else 1)
    found = bool(chance["differs"].any()) if chance["tested"].any() or parts_tested else None
    if found or (parts := _hidden_by_the_mean(frames)) is None:
        sentences = _with_split([*opening, *_of_chance(chance, frames)], frames)
        quote = _quote_of_chance(chance[chance["tested"].astype(bool)], frames)
    else:
        found = split_sentences.differs(parts) or found
        sentences = [*opening, *_of_parts(parts, found, frames)]
        quote = quoting.of_parts(parts)
    return Answer.of(sentences, found, _warnings(frames), quote)


def _quote_of_chance(tested: pd.DataFrame, frames: Frames) -> str:
    if tested.empty:
        return ""
    if (test := tested.iloc[0])["model"]:
        questions = "the benchmark's questions" if "orders" in frames else BELIEFS
        return quoting.against_guessing(tested, test["model"], questions)
    who = f"people {GROUPS[test['hypothesis']]}"
    return quoting.against_guessing(tested, who, f"{BELIEFS} at {test['subset']}")


def _hidden_by_the_mean(frames: Frames) -> pd.DataFrame | None:
    """The split that leads the answer, where no overall accuracy differs from guessing."""
    ranked = split_sentences.ranked(frames)
    telling = [*filter(split_sentences.differs, ranked), *filter(split_sentences.is_uneven, ranked)]
    return telling[0] if telling else None


def _of_parts(parts: pd.DataFrame, found: bool | None, frames: Frames) -> Iterator[str]:
    yield (
        f"Split {split_sentences.accuracies(parts)}, where guessing gives "
        f"{percent(np.average(parts['chance'], weights=parts['n']))}."
    )
    yield from split_sentences.verdicts(parts)
    if found is None:
        yield "Nothing was tested: there are too few stories to rule out luck."
    elif parts["p"].isna().all():
        yield "The parts have too few stories to test; no mean was found to differ from guessing."
    elif not found:
        yield "No part was found to differ from guessing, once corrected."
    yield from split_sentences.pairs_behind(frames, parts)
    yield from split_sentences.others_uneven(frames, parts)
    count = parts["n"].sum()
    yield f"The mean of these {count:,} answers is {percent(parts['right'].sum() / count)}."


def _with_split(sentences: list[str], frames: Frames) -> list[str]:
    """End on the most telling split and its pairs, in place of as many sentences as it takes."""
    if notable := split_sentences.notable(frames):
        ending = [
            f"Split {split_sentences.accuracies(notable[0])}.",
            *split_sentences.pairs_behind(frames, notable[0]),
            *split_sentences.others_uneven(frames, notable[0]),
        ]
    elif "both_right" in frames:
        best = frames["both_right"].sort_values("share")["model"].iloc[-1]
        ending = list(split_sentences.of_pairs(frames, best))
    else:
        return sentences
    while len(sentences) > 2 and len(" ".join(sentences + ending).split()) > MOST_WORDS:
        sentences = sentences[:-1]
    return sentences + ending


def _hypotheses(frames: Frames, *names: str) -> pd.DataFrame:
    """Rows of hypotheses.csv: one for a model, and one a level for people."""
    if "hypotheses" not in frames:
        return pd.DataFrame()
    tests = frames["hypotheses"]
    tests = tests[tests["hypothesis"].isin(names) & (tests["n"] > 0)]
    tests = tests[(tests["model"] == "") | (tests["subset"] == "all")]
    uniform = tests["accuracy"].isin([0, 1]) & (tests["p"] > ALPHA)  # p could be no smaller
    ceiling = np.array(list(map(hypotheses.at_ceiling, tests.to_dict("records"))), bool)
    return tests.assign(
        tested=tests["p"].notna() & ~uniform & ~ceiling,
        above=tests["verdict"]
        == np.where(tests["hypothesis"] == "2.2", "contradicted", "supported"),
        chance=0.5,
    )


def _against_chance(frames: Frames) -> pd.DataFrame:
    tests = _hypotheses(frames, "2.1", *GROUPS)
    if "orders" not in frames:
        return tests
    whole = frames["orders"].drop_duplicates("model")
    verdicts = whole["verdict"]
    whole = whole.assign(tested=verdicts != orders.TOO_FEW, above=verdicts == orders.ABOVE)
    return whole if tests.empty else pd.concat([whole, tests], ignore_index=True)


def _corrected(tests: pd.DataFrame, families: int = 1) -> pd.DataFrame:
    """The strongest first, with `p_holm`, and whether each `differs`."""
    if tests.empty:
        return pd.DataFrame(columns=["model", "tested", "differs"])
    p_holm = np.minimum(1, families * paired.corrected(tests["p"].to_numpy(float)))
    tests = tests.assign(p_holm=p_holm, differs=p_holm <= ALPHA)
    return tests.sort_values(["p", "accuracy"], ascending=[True, False])


def _verdict(models: pd.DataFrame, rival: str, questions: str) -> str:
    """How many of the tested models do better or worse than the `rival`."""
    differing = models[models["differs"]]
    counts = {"better": differing["above"].sum(), "worse": (~differing["above"].astype(bool)).sum()}
    counts = {side: count for side, count in counts.items() if count}
    if len(models) == 1:
        does = f"does {next(iter(counts))} than" if counts else "was not found to differ from"
        return f"On {questions}, {quoted(models['model'].iloc[0])} {does} {rival}."
    if not counts:
        return f"On {questions}, none of {len(models):,} models was found to differ from {rival}."
    (side, count), *rest = counts.items()
    others = "".join(f", and {count:,} {side}" for side, count in rest)
    does = "does" if count == 1 else "do"
    return (
        f"On {questions}, {count:,} of {len(models):,} models {does} {side} than {rival}{others}."
    )


def _strongest(models: pd.DataFrame) -> str:
    """The subject of the sentence after `_verdict`."""
    return "It" if len(models) == 1 else f"The strongest case, {quoted(models['model'].iloc[0])},"


def _log_odds_interval(test: Any) -> np.ndarray:
    return np.asarray(test["estimate"] + np.array([-1.96, 1.96]) * test["se"], float)


def _not_ruled_out(test: Any) -> str:
    """How far from chance the accuracy of a test that found nothing may be."""
    if pd.notna(test.get("low")):
        ends = f"{percent(test['low'])} to {percent(test['high'])}"
        return f"Its 95% interval is {ends}, or wider if a story's answers go together."
    if pd.isna(test["se"]):
        return "The answers are too uniform to give an interval."
    low, high = map(percent, expit(_log_odds_interval(test)))
    return f"Accuracy on a typical question may be {low} to {high} (95% interval)."


def _untested(tests: pd.DataFrame) -> Iterator[str]:
    if count := (~tests["tested"] & (tests["model"] != "")).sum():
        yield f"Too few questions or errors left {quantity(count, 'model')} untested."


def _of_chance(tests: pd.DataFrame, frames: Frames) -> Iterator[str]:
    tested = tests[tests["tested"].astype(bool)]
    if tested.empty:
        yield from _why_untested(tests, frames)
        return
    models, people = tested[tested["model"] != ""], tested[tested["model"] == ""]
    if len(people) and len(models):
        yield "No model could be compared with people."
    if len(people):
        yield _verdict_of_people(people)
    if len(models):
        yield from _of_models(models, frames)
    if len(people):
        yield from _of_people(people, frames)
    yield from _untested(tests)


def _why_untested(tests: pd.DataFrame, frames: Frames) -> Iterator[str]:
    if len(tests):
        yield "Nothing was tested: there are too few stories, people or errors to rule out luck."
        right = (tests["accuracy"] * tests["n"]).sum() / tests["n"].sum()
        yield f"In all, {percent(right)} of {quantity(tests['n'].sum(), 'answer')} are right."
    elif "accuracy" in frames:
        yield f"Nothing was tested, as there are no answers to {BELIEFS}."
    elif "exclusions" in frames:
        yield "Nothing was tested, as every participant was excluded."
    else:
        yield "Nothing was tested, as there are no answers yet."


def _of_models(models: pd.DataFrame, frames: Frames) -> Iterator[str]:
    test, benchmark = models.iloc[0], "orders" in frames
    yield _verdict(models, "guessing", "the benchmark's questions" if benchmark else BELIEFS)
    yield (
        f"{_strongest(models)} gets {percent(test['accuracy'])} of {test['n']:,} right, where "
        f"guessing gives {percent(test['chance'])} (corrected {p_is(test['p_holm'])})."
    )
    if not benchmark:
        yield from _of_controls(test, frames)
    if not test["differs"]:
        yield _not_ruled_out(test)
    if benchmark and (habits := easy_habits(test)):
        habit = max(habits, key=habits.__getitem__)
        enough = ", so this shows no reasoning" if test["accuracy"] <= habits[habit] else ""
        yield f"{capitalized(habit)} gives {percent(habits[habit])}{enough}."
    yield from _without_the_story(test, frames)


def _of_controls(test: Any, frames: Frames) -> Iterator[str]:
    """Only if they are far from the mental questions, as where they are the true beliefs."""
    rows = frames["models"][frames["models"]["model"] == test["model"]]
    for accuracy in rows.loc[rows["question_type"] == "control", "accuracy"]:
        if abs(accuracy - test["accuracy"]) >= splits.LEAST_GAP:
            yield f"On control questions it gets {percent(accuracy)}."


def _without_the_story(test: Any, frames: Frames) -> Iterator[str]:
    rows = frames["models"][frames["models"]["model"] == test["model"]]
    if pd.notna(test.get("hypothesis")):  # a benchmark's test takes all questions
        rows = rows[rows["question_type"] == "mental"]
    blind = np.average(rows["no_story_accuracy"].astype(float), weights=rows["n"])
    if np.isnan(blind):
        yield "Its accuracy without the story is unknown."
    else:
        swayed = "orders" not in frames and abs(blind - 0.5) > BLIND_MARGIN
        so = ", so the options' wording may sway it" if swayed else ""
        yield f"Without the story it gets {percent(blind)}{so}."


def _verdict_of_people(levels: pd.DataFrame) -> str:
    """A level counts once, whether one group or both pass at it."""
    tested = f"{quantity(levels['subset'].nunique(), 'tested level')} of nesting"
    differing = levels[levels["differs"]]
    if differing.empty:
        return f"On {BELIEFS}, people were not found to differ from guessing, at {tested}."
    sides = differing["above"].map({True: "better", False: "worse"})
    (side, count), *rest = differing.groupby(sides)["subset"].nunique().items()
    others = "".join(f", and {side} at {count}" for side, count in rest)
    return f"On {BELIEFS}, people do {side} than guessing at {count} of {tested}{others}."


def _of_people(levels: pd.DataFrame, frames: Frames) -> Iterator[str]:
    cells, people = frames["accuracy"], frames["exclusions"]
    sums = cells[cells["kind"] == "people"].groupby("question_type")[["right", "n"]].sum()
    shares = (sums["right"] / sums["n"]).map(percent)
    facts = f", and {shares['control']} on plain facts" if "control" in shares else ""
    yield (
        f"The {quantity((~people['excluded']).sum(), 'participant')} got {shares['mental']} right, "
        f"where guessing gives 50%{facts}."
    )
    test = levels.iloc[0]
    yield (
        f"The evidence is strongest at {test['subset']}, in those "
        f"{GROUPS[test['hypothesis']]} ({percent(test['accuracy'])}, corrected "
        f"{p_is(test['p_holm'])})."
    )
    if not test["differs"]:
        yield _not_ruled_out(test)
    elif (first := frames.get("first_trials")) is not None:
        share = percent(first["right"].sum() / first["n"].sum())
        yield f"On a story's first question, which no earlier one can give away, they got {share}."


def _shared_answers(model: str, tables: Tables) -> pd.DataFrame:
    scores, trials = tables.frames["scores"], tables.materials.trials
    assert trials is not None
    return hypotheses.on_shared_items(scores[scores["model"] == model], retained(trials))


def _of_models_and_people(tests: pd.DataFrame, both: pd.DataFrame, frames: Frames) -> Iterator[str]:
    models = tests[tests["tested"]]
    test = models.iloc[0]
    people, model = (both[both["is_model"] == side] for side in (0, 1))
    yield _verdict(models, "people", BELIEFS)
    yield (
        f"{_strongest(models)} gets {percent(model['accuracy'].mean())} right, against "
        f"{percent(people['accuracy'].mean())} for "
        f"{quantity(people['participant'].nunique(), 'person', 'people')} "
        f"(corrected {p_is(test['p_holm'])})."
    )
    if not test["differs"] and pd.notna(test["se"]):
        low, high = (number(end, 2) for end in np.exp(_log_odds_interval(test)))
        yield f"Its odds of being right may be {low} to {high} times theirs (95% interval)."
    elif not test["differs"]:
        yield _not_ruled_out(test)
    yield from _without_the_story(test, frames)
    yield from _untested(tests)


def memorised(frames: Frames) -> list[str]:
    """A warning, if a model continued a story almost word for word."""
    check = frames.get("contamination")
    if check is None or not len(models := check.loc[check["near_exact"] > 0, "model"].unique()):
        return []
    return [f"A story may be memorised by {listing(models)}: see completions.csv."]


def _warnings(frames: Frames) -> list[str]:
    if (people := frames.get("exclusions")) is None or not people["excluded"].any():
        return memorised(frames)
    count = f"{people['excluded'].sum():,} of {quantity(len(people), 'participant')}"
    return [f"Left out: {count}. exclusions.csv says why.", *memorised(frames)]
