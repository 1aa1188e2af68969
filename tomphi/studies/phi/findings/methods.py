"""A Φ study's methods paragraph."""

from collections.abc import Iterator

import pandas as pd

from tomphi.measures.catalog import SUM_PHI_D
from tomphi.reporting import methods, verdicts
from tomphi.settings.models import NO_MODEL, RANDOM_WEIGHTS, SHUFFLED_WORDS, WRONG_STORY
from tomphi.studies.phi import sources
from tomphi.studies.phi.analysis.cases import applicable, fully_tested
from tomphi.studies.phi.corpus.arrays import ACTIVE
from tomphi.studies.phi.findings import rivals, summary
from tomphi.studies.phi.tables import Tables
from tomphi.tables.text import in_words, quantity

REFERENCES = methods.OF_IIT | {
    ("Li", 2025): "Li, J. (2025). Can “consciousness” be observed from large language model (LLM) "
    "internal states? Dissecting LLM representations obtained from theory of mind test with "
    "integrated information theory and span representation analysis. "
    "https://doi.org/10.1016/j.nlp.2025.100163"
}
CONTROLS = {
    "temporal": "in a random order (temporal control)",
    "spatial": "with each one's dimensions permuted (spatial control)",
}
AXES = {
    "model": "model",
    "layer": "layer",
    "span": "span",
    "attention": "kind of attention",
    "control": "control",
    "task": "task",
    "analysis": "scores compared",
    "version": "version of IIT",
}
BASELINES = {
    RANDOM_WEIGHTS: "random weights",
    SHUFFLED_WORDS: "shuffled words",
    WRONG_STORY: "another stimulus's story",
}


def _corpus(tables: Tables) -> Iterator[str]:
    corpus = tables.provenance["corpus"]
    tasks = in_words(task["task"] for task in corpus["tasks"])
    added = corpus["augmented_responses"]
    yield (
        f"Following Li (2025), we analysed {quantity(corpus['responses'] - added, 'response')} "
        f"to {quantity(corpus['stimuli'], 'stimulus', 'stimuli')} in "
        f"{quantity(len(corpus['tasks']), 'task')} ({tasks})."
    )
    if dropped := corpus["dropped"]:
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in dropped.items())
        yield f"Before that, we excluded {sum(dropped.values()):,} more ({reasons})."
    if added:
        yield f"We added {quantity(added, 'paraphrase')} by {in_words(corpus['generators'])}."
    if outcome := summary.outcome(tables, advise=False):
        yield from outcome
    else:
        scores = sorted({score for task in corpus["tasks"] for score in task["scores"]})
        yield f"The scores were {in_words(map(str, scores))}."
        if tables.criteria.groupby("task")["analysis"].nunique().max() > 1:
            yield "A task with three was analysed over all of them, and again over the top two."


def _states(tables: Tables) -> Iterator[str]:
    study, places = tables.study, []
    for label, layers in tables.samples.groupby("model", observed=True)["layer"].unique().items():
        noun = "layers" if len(layers) > 1 else "layer"
        fields = tables.provenance["models"][label]
        model = f"arrays of {fields['width']:,} dimensions"
        if study.models:
            model = methods.model(fields)
        places.append(f"{noun} {in_words(map(str, sorted(layers)))} of {model}")
    yield f"Hidden states were taken from {'; '.join(dict.fromkeys(places))}."
    yield sources.named(study.states).sentence(dict(study), set(tables.samples["span"]))


def _choices(tables: Tables) -> Iterator[str]:
    study = tables.study
    if study.window:
        yield f"Only the {study.window} tokens of each response were used."
    if study.directions:
        yield "The states were projected on given directions, which served as their dimensions."
    if study.node_sets:
        sets = in_words(f"{name!r} ({len(own):,})" for name, own in study.node_sets.items())
        yield (
            f"Nodes came only from within a chosen set of dimensions: {sets}. Each set was "
            "analysed alone, and counts as a model."
        )
    if sizes := tables.provenance["corpus"].get("active_dimensions"):
        count = " to ".join(f"{size:,}" for size in dict.fromkeys(sizes))
        yield (
            f"Dimensions that were constant, or zero at over {1 - ACTIVE:.0%} of the tokens, were "
            f"left out, which left {count}."
        )


def _from_end(tables: Tables) -> Iterator[str]:
    if tables.study.is_ensemble and tables.study.window_size < 0:
        yield "Positions were counted from a response's end."
    if count := tables.provenance["corpus"].get("matched_from_end"):
        stimuli = quantity(count, "stimulus", "stimuli")
        yield f"Positions were counted from the end in {stimuli}, as the responses differ there."


def _widest(tables: Tables) -> int:
    """The most dimensions that nodes were chosen from."""
    if sizes := tables.provenance["corpus"].get("active_dimensions"):
        return int(sizes[-1])
    if tables.study.node_sets:
        return max(map(len, tables.study.node_sets.values()))
    return int(max(model["width"] for model in tables.provenance["models"].values()))


def _networks(tables: Tables) -> Iterator[str]:
    study = tables.study
    joined = " or ".join(CONTROLS[name] for name in study.controls)
    if study.is_ensemble:
        count = study.recipe.subnetworks * len(study.seeds)
        nodes = f"we drew {quantity(count, 'random set')} of {study.nodes} dimensions"
        if _widest(tables) == study.nodes:
            nodes = f"we took all {study.nodes} dimensions, in {quantity(count, 'network')}"
        yield (
            f"In place of Li's principal components, {nodes}, the same for every stimulus and "
            "score, and averaged each measure over these networks. Each took the responses "
            f"{joined}, and had its thresholds from all of a stimulus's responses."
        )
    else:
        yield (
            f"For each of {quantity(len(study.seeds), 'seed')}, the responses of one stimulus and "
            f"score were joined {joined}, and reduced to {study.nodes} principal components, the "
            "nodes."
        )
    yield from study.sentences()
    yield from _from_end(tables)
    yield from methods.measures(study)


def _validity(tables: Tables) -> Iterator[str]:
    samples = tables.samples
    valid = samples[samples["valid"]]
    yield (
        f"In all, {len(valid):,} of {len(samples):,} samples (one seed for one stimulus, score and "
        "setting) were valid."
    )
    if causes := summary.why_left_out(samples[~samples["valid"]]):
        yield f"The others were left out: {causes}."
    stimuli = len(valid.drop_duplicates(["task", "stimulus"]))
    if 0 < stimuli < tables.provenance["corpus"]["stimuli"]:
        yield f"The valid ones came from {stimuli:,} of the stimuli."


def _tests(tables: Tables) -> Iterator[str]:
    cases, study = tables.criteria, tables.study
    criteria = "three criteria" if applicable(cases) == 3 else "second and third criteria"
    varied = [name for column, name in AXES.items() if cases[column].nunique() > 1]
    by = f", by {in_words(varied)}" if varied else ""
    yield (
        f"The design had {quantity(len(cases), 'case')}{by}, of which "
        f"{fully_tested(cases).sum():,} had enough data for Li's {criteria}."
    )
    if tables.calibrated is None:
        yield "No permutation test was made, and the criteria are not corrected for their number."
    else:
        among = "among participants" if study.shuffle == "participants" else "within each stimulus"
        tested = quantity(len(verdicts.tested(tables.calibrated)), "case")
        yield (
            f"The whole analysis was repeated on {quantity(study.permutations, 'permutation')} "
            f"of the scores {among}, and the family-wise error rate was held at .05 by the largest "
            f"standardised effect of any case; {tested} could be tested so."
        )
        main = [study.main_measure(version) for version in study.versions]
        if study.is_ensemble:
            yield (
                "Each case had two tests under that one correction: of a difference common to the "
                "stimuli, and of the sum of their squared standardised differences."
            )
        if SUM_PHI_D in main:
            yield f"Under IIT 4.0 the measure tested was {SUM_PHI_D.label}."
        others = [measure.label for measure in study.tested[1:] if measure not in main]
        if SUM_PHI_D in main:
            others.insert(0, "IIT 4.0's Φ itself")
        if others:
            yield f"We tested {in_words(others)} likewise, with each measure as a family apart."
        if simpler := rivals.tried(tables.calibrated):
            yield (
                "The same permutations tested whether Φ's standardised differences exceeded those "
                f"of {in_words(map(rivals.label, simpler))}."
            )
    if cases.get("reliability", pd.Series()).notna().any():
        splits = quantity(study.halves // 2, "random split")
        yield f"Reliability was the correlation between halves of the responses, over {splits}."
    if NO_MODEL in study.baselines:
        yield (
            "As a baseline that these counts leave out, the analysis was repeated with no model, "
            "giving each token of the vocabulary a fixed random vector."
        )
    if kinds := [BASELINES[name] for name in study.baselines if name != NO_MODEL]:
        names = in_words(kinds)
        yield f"Each model was also run with {names}, as a baseline that these counts leave out."


def paragraph(with_baselines: Tables) -> str:
    """The paragraph, and after an empty line its references. It counts no baseline."""
    tables = with_baselines.without_baselines()
    parts = _corpus, _states, _choices, _networks, _validity, _tests
    sentences = [sentence for part in parts for sentence in part(tables)]
    return methods.compose(sentences, tables.provenance, REFERENCES)
