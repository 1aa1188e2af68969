"""The settings of the search, and why it can fail. Planning reads them, so they need no kernel."""

from dataclasses import dataclass

TRANSITIONS_A_STATE = 3  # fewer on average, and most rows of a TPM are guesses
SHARED_TOKENS = 4096  # of one Gram matrix for all shuffles, which then takes 128 MiB
# Why a sample can be invalid. Files store the position in this table, so it only grows.
REASONS = {
    "": "valid",
    "too_few_tokens": "the responses do not fill the smallest budget",
    "collapsed": "attention gave a series of lower rank than the network has nodes",
    "assumptions": "no budget passed the test of the Markov property",
    "unvisited_states": "a state is never left, and the study excludes such networks",
    "no_common_length": "no one budget passed for every score of the stimulus",
    "not_computed": "its shard is not finished",
}


@dataclass(frozen=True)
class Pooling:
    """The settings of the pooled method. Stored samples rest on the defaults."""

    fitted: int = 1000  # the tokens of a cell that give the components
    counted: int = 400  # the transitions that give the TPM, if every score has as many
    least: int = 50  # a cell with fewer has no network, unless `min_tokens` allows it
    joins: bool = False
    prior: float = 1.0  # pseudo-counts for each state, as a share of the mean state's counts


@dataclass(frozen=True)
class Method:
    nodes: int = 4
    budgets: tuple[int, ...] = tuple(range(50, 1001, 50))
    markov_df: str = "moments"
    unvisited: str = "half"
    length: str = "searched"
    draws: str = "prefix"
    min_tokens: int | None = None
    threshold: str = "mean"
    signs: str = "loadings"
    pooling: Pooling | None = None  # None is the paper's search

    @property
    def prior(self) -> float:
        return self.pooling.prior if self.pooling else 0.0

    @property
    def longest(self) -> int:
        """About the most tokens that a sample reads."""
        return self.pooling.fitted if self.pooling else max(self.budgets)

    @property
    def sign(self) -> int:
        return -1 if self.signs == "flipped" else 1

    def within(self, supply: int) -> tuple[int, ...]:
        """The budgets that so many tokens can fill; or, from `min_tokens` on, all of them."""
        budgets = tuple(sorted(budget for budget in self.budgets if budget <= supply))
        return budgets or ((supply,) if self.min_tokens and supply >= self.min_tokens else ())
