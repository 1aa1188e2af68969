"""A mindreading study's methods paragraph."""

from collections.abc import Iterator

from tomphi.reporting import methods
from tomphi.stats.formats import setting
from tomphi.studies.mindreading.attempts import dropout
from tomphi.studies.mindreading.items.battery import Battery
from tomphi.studies.mindreading.scores import choosers
from tomphi.studies.mindreading.settings import MindreadingStudy
from tomphi.studies.mindreading.tables import Tables
from tomphi.studies.mindreading.trials import retained
from tomphi.tables.text import in_words, quantity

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


def _span(values: list[int]) -> str:
    return f"{min(values)}" + f" to {max(values)}" * (max(values) > min(values))


def _items(battery: Battery) -> str:
    questions = battery.questions
    stories = questions.get("group", questions["story_id"]).nunique()
    options = (questions[battery.options] != "").sum(axis=1).tolist()
    return (
        f"The materials were {quantity(len(questions), 'question')} with {_span(options)} options "
        f"about {quantity(stories, 'story', 'stories')}, at a depth of "
        f"{_span(questions['question_level'].tolist())}"
        + (f". Their source: {in_words(battery.sources)}." if battery.sources else ".")
    )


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
        less = f", less its log-probability {premise} (pointwise mutual information)" * study.pmi
        yield f"The answer was the option with the highest sum{less}; a tie counted as wrong."
    if (imported := data.materials.imported) is not None:
        chose = choosers(imported)
        if others := [name for name in imported["model"].unique() if name not in chose]:
            yield f"The scores of {in_words(others)} were computed elsewhere."
        if chose:
            yield (
                f"The answers of {in_words(chose)} were collected elsewhere, as choices with no "
                "probabilities; a question with no answer counted as wrong."
            )
    if study.contamination:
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


def _tests(data: Tables) -> Iterator[str]:
    if "orders" in data.frames:
        yield (
            "Accuracy was tested against guessing by an exact two-sided randomisation test that "
            "rotates the key of each story's questions together, with no correction across tests."
        )
    if (tests := data.frames.get("hypotheses")) is not None:
        count, exact = tests["p"].notna().sum(), (tests["method"] == "sign test").sum()
        yield (
            "Hypotheses after Jones, Trott and Bergen (2024) were tested by binomial mixed models "
            "(Laplace approximation; random intercepts for item, story and any participants; "
            "random slopes dropped in a fixed order until the fit converged and was not singular) "
            f"with two-sided Wald tests, {count - exact:,} in all, and no correction across them."
        )
        if exact:
            yield f"In {exact:,} more, no estimate could be trusted, and a sign test was used."
    if "orders" in data.frames or tests is not None:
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
    sentences = [_items(battery)] if battery else []
    sentences += [*_models(data, study), *_people(data, study), *_tests(data)]
    return methods.compose(sentences, data.provenance, REFERENCES)
