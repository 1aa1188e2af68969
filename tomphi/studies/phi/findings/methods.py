"""A Φ study's methods paragraph."""

from collections.abc import Iterator
from typing import Any

from tomphi.network.method import Pooling
from tomphi.reporting import methods
from tomphi.reporting.formats import setting
from tomphi.stats import calibration
from tomphi.studies.phi.analysis.cases import applicable, fully_tested
from tomphi.studies.phi.findings import summary
from tomphi.studies.phi.settings import PhiStudy
from tomphi.studies.phi.tables import Results
from tomphi.tables.text import in_words, quantity

REFERENCES = methods.OF_IIT | {
    ("Li", 2025): "Li, J. (2025). Can “consciousness” be observed from large language model (LLM) "
    "internal states? Dissecting LLM representations obtained from theory of mind test with "
    "integrated information theory and span representation analysis. "
    "https://doi.org/10.1016/j.nlp.2025.100163"
}
SPANS = {
    "entire": "the entire stimulus",
    "complement": "its complement clauses",
    "msv": "its mental-state verbs",
}
CONTROLS = {
    "temporal": "in a random order (temporal control)",
    "spatial": "with each one's dimensions permuted (spatial control)",
}
MARKOV = {
    "moments": "referred to its exact moments",
    "observed": "with the observed degrees of freedom",
    "full": "with the full degrees of freedom",
}


def _corpus(results: Results) -> Iterator[str]:
    corpus = results.provenance["corpus"]
    tasks = in_words(task["task"] for task in corpus["tasks"])
    added, dropped = corpus["augmented_responses"], sum(corpus["dropped"].values())
    yield (
        f"Following Li (2025), we analysed {quantity(corpus['responses'] - added, 'response')} "
        f"to {quantity(corpus['stimuli'], 'stimulus', 'stimuli')} in "
        f"{quantity(len(corpus['tasks']), 'task')} ({tasks})"
        + f", after {dropped:,} were excluded" * bool(dropped)
        + "."
    )
    if added:
        yield f"To these were added {added:,} paraphrases by {in_words(corpus['generators'])}."
    yield from summary.outcome(results, advise=False)


def _states(results: Results, keys: dict[str, Any]) -> Iterator[str]:
    layers = results.samples.groupby("model", observed=True)["layer"].unique()
    each = [
        f"layer{'s' * (len(own) > 1)} {in_words(map(str, sorted(own)))} of "
        + methods.model(results.provenance["models"][label])
        for label, own in layers.items()
    ]
    yield f"Hidden states were taken from {'; '.join(each)}."
    spans = [text for name, text in SPANS.items() if name in set(results.samples["span"])]
    weights = in_words(f"{one:g}" for one in keys["span_weights"])
    yield (
        f"Each response's states were rewritten by {' or '.join(keys['attention'])} attention "
        f"to its stimulus, over {' or '.join(spans)}"
        + f" (weights {weights} for a span, its context and the rest)"
        * (spans != [SPANS["entire"]])
        + "."
    )


def _networks(results: Results, keys: dict[str, Any]) -> Iterator[str]:
    flipped = " with flipped signs" * (keys["signs"] == "flipped")
    yield (
        f"For each of {quantity(len(keys['seeds']), 'seed')}, the responses of one stimulus and "
        f"score were joined {' or '.join(CONTROLS[name] for name in keys['controls'])}, reduced "
        f"to {keys['nodes']} principal components{flipped}, "
        f"and binarised at the {keys['threshold']}."
    )
    if keys["method"] == "pooled":
        yield (
            "In place of Li's search over lengths, the scores of a stimulus gave equally many "
            f"transitions ({Pooling.counted} at most, and none across responses), whose counts "
            "were smoothed."
        )
    else:
        drawn = "drawn afresh" if keys["draws"] == "fresh" else "as prefixes of one draw"
        lengths = in_words(setting(keys["budgets"]).split(", "))
        yield (
            f"Of series of {lengths} tokens ({drawn}), those that passed a test "
            f"of the Markov property (χ², {MARKOV[keys['markov_df']]}, p > .05) were eligible, "
            "and the one nearest to conditional independence gave the transition probabilities"
            + ", at one length for all the scores of a stimulus" * (keys["length"] == "matched")
            + "."
        )
        if keys["min_tokens"]:
            yield f"A shorter cell was used whole if it had {keys['min_tokens']} tokens."
        yield (
            "A network with a state that was never left was excluded."
            if keys["unvisited"] == "exclude"
            else "A state that was never left was given probabilities of .5."
        )
    valid = results.samples["valid"]
    outcome = f"{valid.sum():,} of {len(valid):,} samples gave a valid network"
    yield from methods.phi(keys["system"], keys["versions"], outcome, keys["surrogates"])


def _tests(results: Results, keys: dict[str, Any]) -> Iterator[str]:
    cases = results.criteria
    which = "three criteria" if applicable(cases) == 3 else "second and third criteria"
    yield (
        f"The design has {quantity(len(cases), 'case')} (model, layer, span, attention, control, "
        f"comparison of scores and version of IIT), of which {fully_tested(cases).sum():,} had "
        f"enough data for Li's {which}."
    )
    if results.calibrated is None:
        yield "No permutation test was made, and the criteria are not corrected for their number."
    else:
        how = "among participants" if keys["shuffle"] == "participants" else "within each stimulus"
        tested = results.calibrated["verdict"].isin(calibration.TESTED).sum()
        yield (
            f"The whole analysis was repeated on {quantity(keys['permutations'], 'permutation')} "
            f"of the scores {how}, and the family-wise error rate was held at .05 by the largest "
            f"standardised effect of any case; {quantity(tested, 'case')} could be tested so."
        )
    if keys["baselines"]:
        names = in_words(name.replace("_", " ") for name in keys["baselines"])
        yield f"Each model was also run with {names}, as a baseline that these counts leave out."


def paragraph(results: Results) -> str:
    # An older run lacks the keys that came since, and ran as their defaults do.
    defaults = {key: field.default for key, field in PhiStudy.model_fields.items()}
    keys, own = defaults | results.provenance["study"], results.without_baselines()
    parts = (_corpus(own), _states(own, keys), _networks(own, keys), _tests(own, keys))
    return methods.compose((one for part in parts for one in part), own.provenance, REFERENCES)
