"""What planning warns of in a Φ study."""

from collections.abc import Iterator

from tomphi.network.limits import TRANSITIONS_A_STATE
from tomphi.runs.protocol import Summary
from tomphi.stats.limits import LEAST_PERMUTATIONS
from tomphi.studies.phi.corpus.check import thin_cells
from tomphi.studies.phi.corpus.text import TOKENISED
from tomphi.studies.phi.settings import PhiStudy
from tomphi.tables.text import quantity


def _of_the_search(study: PhiStudy, summary: Summary) -> Iterator[str]:
    if summary["short_cells"] and summary.get("needs_words", True):
        yield (
            f"{summary['short_cells']} of {len(summary['cells'])} cells hold under "
            f"{summary['target_words']:,} words; the search skips budgets that a cell cannot fill."
        )
    enough = TRANSITIONS_A_STATE * 2**study.nodes
    lengths = sorted({*study.budgets, study.min_tokens or enough})
    if short := [budget for budget in lengths if budget < enough]:
        yield (
            f"Budgets of {', '.join(map(str, short))} tokens are too short to fill the "
            f"{2**study.nodes} states of {study.nodes} nodes, which takes {enough} or more; "
            "Φ is inflated there."
        )


def warnings_of(study: PhiStudy, summary: Summary, endings: int) -> list[str]:
    """`endings` counts the stimuli whose responses differ only at their ends."""
    # Tokenised text is so at every score, and biases no test: it is for `check` to mention.
    warnings = [*(note for note in summary["notes"] if note != TOKENISED), *thin_cells(summary)]
    options = study.options()
    if ignored := [name for name in study.changed() if study.ignores(options[name])]:
        warnings.append(f'method = "{study.method}" ignores {", ".join(ignored)}.')
    if study.method == "paper":
        warnings += _of_the_search(study, summary)
    if endings and (study.pooling or (study.method == "paper" and study.length == "matched")):
        warnings.append(
            f"The responses to {quantity(endings, 'stimulus', 'stimuli')} differ mostly at their "
            "ends, and matching the series' lengths may cut them off before that. "
            'window = "last 20" keeps the ends.'
        )
    if 0 < study.permutations < LEAST_PERMUTATIONS:
        warnings.append(
            f"With {study.permutations} permutations no p can reach 0.05; "
            f"that takes {LEAST_PERMUTATIONS}."
        )
    return warnings
