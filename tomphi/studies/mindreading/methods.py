"""A mindreading study's methods paragraph."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from tomphi.reporting import methods
from tomphi.stats.formats import setting
from tomphi.studies.mindreading.answer import answer
from tomphi.studies.mindreading.attempts import dropout
from tomphi.studies.mindreading.columns import ITEM
from tomphi.studies.mindreading.items.battery import Battery
from tomphi.studies.mindreading.scores import choosers
from tomphi.studies.mindreading.settings import MindreadingStudy
from tomphi.studies.mindreading.tables import Tables
from tomphi.studies.mindreading.trials import retained
from tomphi.tables.text import capitalized, in_words, quantity

REFERENCES = {
    ("He", 2023): "He, Y., Wu, Y., Jia, Y., Mihalcea, R., Chen, Y., & Deng, N. (2023). Hi-ToM: A "
    "benchmark for evaluating higher-order theory of mind reasoning in large language models. "
    "Findings of EMNLP 2023. https://arxiv.org/abs/2310.16755",
    ("Jones", 2024): "Jones, C., Trott, S., & Bergen, B. (2024). Does reading words help you to "
    "read minds? A comparison of humans and LLMs at a recursive mindreading task. Proceedings of "
    "the Annual Meeting of the Cognitive Science Society, 46. "
    "https://escholarship.org/uc/item/2k7307f1",
    ("Trott", 2023): "Trott, S., Jones, C., Chang, T., Michaelov, J., & Bergen, B. (2023). Do "
    "large language models know what humans know? Cognitive Science, 47(7), e13309. "
    "https://doi.org/10.1111/cogs.13309",
}
TOPICS = {"mental": "beliefs", "control": "plain facts, as controls"}
WAYS = {
    "mixed model": "by Wald's z in a mixed model",
    "logistic regression": "by logistic regression (where no random effect could be estimated)",
    "sign test": "by the sign test (where no estimate could be trusted)",
}


def _span(values: list[int]) -> str:
    return f"{min(values)}" + f" to {max(values)}" * (max(values) > min(values))


def _items(battery: Battery) -> Iterator[str]:
    questions, asked = battery.questions, battery.conditions()
    items = asked.drop_duplicates(ITEM)
    stories = questions.get("group", questions["story_id"]).nunique()
    options = (questions[battery.options] != "").sum(axis=1).tolist()
    kinds = items["question_type"].value_counts()
    about = [f"{kinds[kind]:,} about {topic}" for kind, topic in TOPICS.items() if kind in kinds]
    yield (
        f"The materials were {quantity(len(items), 'question')} with {_span(options)} options "
        f"about {quantity(stories, 'story', 'stories')}, at a depth of "
        f"{_span(questions['question_level'].tolist())}: {in_words(about)}."
    )
    if varied := formats(asked):
        count = f", which gave {len(asked):,} versions of the questions" * (len(asked) > len(items))
        yield f"{capitalized(in_words(varied))}{count}."
    if battery.sources:
        yield f"Their source: {in_words(battery.sources)}."


def formats(answers: pd.DataFrame) -> list[str]:
    """A clause for each of the story and the question, if it comes in several formats."""
    nouns = {"story_format": "the stories", "question_format": "the questions"}
    return [
        f"{noun} came in {len(names)} formats ({in_words(names)})"
        for column, noun in nouns.items()
        if column in answers and len(names := sorted(set(answers[column]))) > 1
    ]


def _models(data: Tables, study: MindreadingStudy) -> Iterator[str]:
    if study.models:
        names = in_words(methods.model(data.provenance["models"][m.label]) for m in study.models)
        opening = f"{'one' if study.start_token else 'no'} start token"
        opening = "the model's chat template" if study.chat_template else opening
        prompt = "story" if study.prompt == "{story}" else f"prompt {setting(study.prompt)}"
        scored = "letter" if study.answers == "letters" else "text"
        yield (
            f"For {names}, we summed the log-probabilities of the tokens of each option's {scored} "
            f"after the {prompt}, with {opening}."
        )
        premise = f"after “{study.premise}”" if study.premise else "without the story"
        best = "with the highest sum"
        if study.pmi:
            best = f"whose sum most exceeded that {premise} (pointwise mutual information)"
        yield f"The answer was the option {best}; a tie counted as wrong."
    if (imported := data.materials.imported) is not None:
        chose = choosers(imported)
        if others := [name for name in imported["model"].unique() if name not in chose]:
            yield f"The scores of {in_words(others)} were computed elsewhere."
        if chose:
            yield (
                f"The answers of {in_words(chose)} were collected elsewhere, as choices with no "
                "probabilities; a question with no answer counted as wrong."
            )
    if (summary := data.frames.get("models")) is not None:
        counts = summary.groupby("model")["n"].sum().tolist()
        who = "Each model" if len(counts) > 1 else "The model"
        yield f"{who} gave {_span(counts)} answers."
    if study.contamination and "contamination" in data.frames:
        judge = methods.model(data.provenance["models"][study.contamination.similarity.label])
        yield (
            f"As a check of contamination, each model continued half of each story for "
            f"{study.contamination.words} words with and without a guide to its source, and the "
            f"two were compared by ROUGE-L and by {judge} in a one-sided paired permutation test."
        )


def _people(data: Tables, study: MindreadingStudy) -> Iterator[str]:
    if (starts := data.materials.starts) is not None:
        yield dropout(starts, len(data.frames.get("exclusions", [])))
    if (trials := data.materials.trials) is None:
        return
    people, kept = data.frames["exclusions"], retained(trials)
    rules = {"took notes": "for taking notes"} if "took_notes" in trials else {}
    rules["level-1 errors"] = "for getting three eighths or more of the level-1 questions wrong"
    if study.min_median_rt_ms:
        rules["too fast"] = f"for a median reaction time under {study.min_median_rt_ms:,} ms"
    if (people["reason"] == "no trial in time").any():
        rules["no trial in time"] = "for having no trial of an allowed reaction time"
    excluded = in_words(
        f"{(people['reason'] == name).sum():,} {why}" for name, why in rules.items()
    )
    yield f"Of {quantity(len(people), 'participant')}, we excluded {excluded}."
    limits = {"under": study.min_rt_ms, "over": study.max_rt_ms}
    if bounds := [f"{side} {ms:,} ms" for side, ms in limits.items() if ms]:
        count = people["mistimed_trials"][~people["excluded"]].sum()
        yield f"Of the remaining trials, {count:,} were dropped for taking {' or '.join(bounds)}."
    forms = kept.groupby("response_type")["participant_id"].nunique()
    yield (
        f"That left {quantity(len(kept), 'trial')}, of {forms.get('2AFC', 0):,} who chose between "
        f"two options and {forms.get('TF', 0):,} who judged one as true or false."
    )


def _mixed_models(fits: pd.DataFrame) -> Iterator[str]:
    """What their formulas hold, as fitted."""
    terms = fits["formula"].str.findall(r"\(1([^|]*)\| (\w+)\)")
    groups = Counter(group for fit in terms for _, group in fit)
    intercepts = in_words(f"{group} in {count:,}" for group, count in groups.most_common())
    yield (
        "The mixed models were binomial, and were fitted by the Laplace approximation. They had "
        f"random intercepts for {intercepts} of them."
    )
    sloped = sum(any(slopes.strip() for slopes, _ in fit) for fit in terms)
    yield f"Random slopes were fitted in {sloped or 'none'}."
    if dropped := fits["dropped"].str.contains(" | ", regex=False).sum():
        yield f"In {dropped:,}, slopes that the data did not support were dropped in a set order."
    if singular := fits["singular"].sum():
        yield f"In {singular:,}, the final fit was singular: a variance was estimated as zero."


def _hypotheses(tests: pd.DataFrame) -> Iterator[str]:
    counts = tests["method"].value_counts()
    ways = [f"{counts[method]:,} {way}" for method, way in WAYS.items() if method in counts]
    if ways:
        yield (
            "Following Jones, Trott and Bergen (2024), we made "
            f"{quantity(tests['p'].notna().sum(), 'two-sided test')}, with no correction across "
            f"them: {in_words(ways)}."
        )
    if untested := counts.get("none"):
        noun = "other planned test" if ways else "planned test"
        yield f"The data did not allow {quantity(untested, noun)}."
    if "mixed model" in counts:
        yield from _mixed_models(tests[tests["method"] == "mixed model"])


def _tests(data: Tables) -> Iterator[str]:
    if "orders" in data.frames:
        yield (
            "Accuracy was tested against guessing by an exact two-sided randomisation test that "
            "rotates the key of each story's questions together, with no correction across tests."
        )
    if (tests := data.frames.get("hypotheses")) is not None:
        yield from _hypotheses(tests)
    if answer(data).found is not None:
        yield "The p-values of the main test were also corrected by Holm's method."
    if (splits := data.frames.get("splits")) is not None and splits["p"].notna().any():
        tested = splits.dropna(subset="p")
        yield (
            f"Accuracy was split by {in_words(tested['column'].unique())}, and each of "
            f"{quantity(len(tested), 'part')} was tested against guessing by an exact two-sided "
            "randomisation test that rotates the key of each story's questions together, under "
            "Holm's correction. The parts and the overall tests against chance each had half of "
            "the error rate of 0.05."
        )


def paragraph(data: Tables) -> str:
    study, battery = data.study, data.materials.battery
    if battery:
        sentences = list(_items(battery))
    else:
        varied = formats(data.samples)
        sentences = [f"{capitalized(in_words(varied))}."] if varied else []
    sentences += [*_models(data, study), *_people(data, study), *_tests(data)]
    return methods.compose(sentences, data.provenance, REFERENCES)
