"""The options of the way from a series to Φ. Each is declared here, once.

A field becomes a key of a study file and, if it applies to recordings, a keyword of `series.phi`
and an option of `tomphi phi`. It also enters the names of shards, the methods paragraph and
`tomphi robustness`. A shard's name leaves out a field that is at its default, so a new field
renames none; for the same reason, a default that was released must stay.

The command line loads this file, so it imports no numpy.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import product
from math import isclose
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator

from tomphi.errors import InputError
from tomphi.network.scales import Duration, Scale, in_points, whole, worded
from tomphi.settings.base import Settings
from tomphi.settings.kinds import Levels, Version, Whole, no_boolean
from tomphi.settings.models import listed
from tomphi.stats.formats import setting
from tomphi.tables.text import in_words, quantity

MARKOV_TESTS = {
    "moments": "referred to its exact moments",
    "observed": "with the observed degrees of freedom",
    "full": "with the full degrees of freedom",
}
CITATIONS = {
    "3.0": "IIT 3.0 (Oizumi et al., 2014)",
    "4.0": "IIT 4.0 (Albantakis et al., 2023)",
    "4.0-2026": "the 2026 formalism of IIT 4.0 (Albantakis et al., 2023), as in PyPhi 2.0.0rc4",
}
SYSTEMS = {"whole": "the whole network", "complex": "each state's maximal complex"}


class Step(IntEnum):
    """Where an option acts: on the binary series, on its counts, or on their Φ."""

    NODES = 1
    COUNTS = 2
    PHI = 3


@dataclass(frozen=True)
class Option:
    """What stands beside a field's type and default.

    Attributes:
        help: a line for `--help` and `help()`.
        sentence: from the whole method, this option's sentence in a methods paragraph.
        vary: the values that `tomphi robustness` tries.
        only_if_asked: `robustness` varies it only where `--vary` names it.
        silent_default: a methods paragraph leaves it out at its default.
        methods: the values of `method` under which it acts, if not all.
    """

    step: Step
    help: str
    sentence: Callable[[Any], str] | None = None
    vary: Sequence[Any] = ()
    only_if_asked: bool = False
    silent_default: bool = False
    methods: Sequence[str] = ()


class Method(Settings):
    """The options that both Φ studies and `series.phi` take."""

    threshold: Annotated[
        Literal["mean", "median"],
        Option(
            Step.NODES,
            "What a node's series must be above for it to be on.",
            lambda method: f"Each node's series was binarised at the {method.threshold}.",
            vary=("mean", "median"),
        ),
    ] = "mean"
    markov_df: Annotated[
        Literal["moments", "observed", "full"],
        Option(
            Step.COUNTS,
            "The Markov test's degrees of freedom; only the default has the right size.",
            lambda method: (
                f"The Markov property was tested by χ², {MARKOV_TESTS[method.markov_df]}."
            ),
            vary=tuple(MARKOV_TESTS),
            only_if_asked=True,
        ),
    ] = "moments"
    system: Annotated[
        Literal["whole", "complex"],
        Option(
            Step.PHI,
            "Φ of the whole network, or of each state's maximal complex.",
            lambda method: (
                f"Φ was that of {SYSTEMS[method.system]}, averaged over the visited states by "
                "their frequency."
            ),
        ),
    ] = "whole"
    versions: Annotated[
        Levels[Version],
        Option(
            Step.PHI,
            'Of IIT: "3.0", "4.0" or "4.0-2026".',
            lambda method: (
                f"It was computed under {in_words(CITATIONS[name] for name in method.versions)}."
            ),
        ),
    ] = Field(default=["3.0", "4.0"])
    engine: Annotated[Literal["native", "pyphi"], Option(Step.PHI, "What computes Φ.")] = "native"
    surrogates: Annotated[
        Whole,
        Field(ge=0, le=1000),
        Option(
            Step.PHI,
            "Also give Φ minus the mean of up to 1,000 copies with uncoupled nodes.",
            lambda method: (
                f"Each series had {quantity(method.surrogates, 'surrogate')} with uncoupled nodes."
            ),
            silent_default=True,
        ),
    ] = 0

    @classmethod
    def options(cls) -> dict[str, Option]:
        """The options by name, in the order in which they act. A study's other keys are none."""
        options = {
            name: item
            for name, field in cls.model_fields.items()
            for item in field.metadata
            if isinstance(item, Option)
        }
        return dict(sorted(options.items(), key=lambda pair: pair[1].step))

    @property
    def prior(self) -> float:
        """Pseudo-counts for each state, as a share of the mean state's counts."""
        return 0.0

    def ignores(self, option: Option) -> bool:
        """Whether the other options leave this one without effect."""
        return False

    def changed(self) -> dict[str, Any]:
        """The values of the options that are not at their defaults."""
        fields = type(self).model_fields
        values = {name: getattr(self, name) for name in self.options()}
        return {name: value for name, value in values.items() if value != fields[name].default}

    def updated(self, **changes: Any) -> Self:
        """A copy with these values, which are not validated."""
        return self.model_copy(update=changes)

    def sentences(self) -> list[str]:
        """What a methods paragraph says of the options."""
        changed = self.changed()
        sentences = [
            option.sentence(self)
            for name, option in self.options().items()
            if option.sentence
            and not self.ignores(option)
            and (name in changed or not option.silent_default)
        ]
        return [sentence for sentence in sentences if sentence]


DOWNSAMPLE = Option(
    Step.NODES,
    "First average every so many time points.",
    lambda method: (
        f"Signals were averaged over every {in_words(map(str, listed(method.downsample)))} time "
        "points."
    ),
    silent_default=True,
)
LAG = Option(
    Step.COUNTS,
    "From a state to the one that counts as its next: time points, or '20 ms'.",
    lambda method: (
        f"Transitions were counted at a lag of {in_words(map(worded, listed(method.lag)))}."
    ),
)


class RecordingMethod(Method):
    """With the options for a recording, which is used whole: the series study and `series.phi`."""

    nodes: Annotated[  # a study words it for each of its networks
        int | None,
        Field(ge=2),
        BeforeValidator(no_boolean),
        Option(
            Step.NODES,
            "Of a network; by default the channels, or 4 where there are 6 or more.",
        ),
    ] = None
    standardize: Annotated[
        bool, Option(Step.NODES, "Scale channels alike before taking components.")
    ] = False
    rate: Annotated[
        float | None,
        Field(gt=0),
        BeforeValidator(no_boolean),
        Option(Step.NODES, "Time points a second, where the file does not say."),
    ] = None
    downsample: Annotated[int, PlainValidator(whole), DOWNSAMPLE] = 1
    lag: Annotated[Duration, LAG] = 1
    window: Annotated[
        Duration | None,
        Option(Step.NODES, "Also give Φ over time, in windows of so many time points, or '2 s'."),
    ] = None
    window_step: Annotated[
        Duration | None, Option(Step.NODES, "From a window to the next; by default half of one.")
    ] = None

    def rate_with(self, stated: float | None, title: object) -> float | None:
        """The sampling rate, of which a file may have `stated` its own."""
        if stated and self.rate and not isclose(stated, self.rate, rel_tol=1e-4):
            raise InputError(f"rate: is {self.rate:g} Hz, and {title} says {stated:g} Hz")
        return stated or self.rate

    def scales(self, rate: float | None) -> list[Scale]:
        """Each lag under each downsampling. Two that round to the same are one."""
        if self.window_step and not self.window:
            raise InputError("window_step: needs a `window` too")
        scales = []
        for factor, lag in product(listed(self.downsample), listed(self.lag)):
            scale = Scale(factor, in_points("lag", lag, rate, factor))
            if self.window:
                window = in_points("window", self.window, rate, factor)
                if window < scale.lag + 2:
                    raise InputError(f"window: {worded(window)} are too few at lag {scale.lag}")
                step = in_points("window_step", self.window_step or window // 2, rate, factor)
                scale = replace(scale, window=window, step=step)
            scales.append(scale)
        return list(dict.fromkeys(scales))


@dataclass(frozen=True)
class Pooling:
    """The constants of the pooled method. Stored samples rest on them."""

    fitted: int = 1000  # the tokens of a cell that give the components
    counted: int = 400  # the transitions that give the TPM, if every score has as many
    least: int = 50  # a cell with fewer has no network, unless `min_tokens` allows it
    joins: bool = False  # no transition is counted across one; shards' names hold this
    prior: float = 1.0


COUNTING = {
    "ensemble": "Transitions were counted within responses, and the scores of a stimulus gave "
    "equally many at each position in a response.",
    "paper": "",
    "pooled": "In place of Li's search over lengths, the scores of a stimulus gave equally many "
    f"transitions ({Pooling.counted} at most, and none across responses), whose counts were "
    "smoothed.",
}


class SamplingMethod(Method):
    """With the options for drawing a sample from many short segments: the Φ study."""

    nodes: Annotated[  # the study words it with its controls, and `robustness` chooses its sizes
        Whole, Field(ge=2), Option(Step.NODES, "A network's; up to 6, or 8 under IIT 4.0.")
    ] = 4
    signs: Annotated[
        Literal["loadings", "flipped"],
        Option(
            Step.NODES,
            "Each component's sign: scikit-learn's, or the opposite.",
            lambda method: "The components had flipped signs.",
            vary=("loadings", "flipped"),
            methods=["paper", "pooled"],
            silent_default=True,
        ),
    ] = "loadings"
    method: Annotated[  # a shard's name leaves out "paper"; a study's own default is the ensemble
        Literal["ensemble", "paper", "pooled"],
        Option(
            Step.COUNTS,
            "Many subnetworks; Li's search over lengths; or one length for every score.",
            lambda method: COUNTING[method.method],
        ),
    ] = "paper"
    subnetworks: Annotated[
        Whole,
        Field(ge=1, le=1024),
        Option(Step.NODES, "The sets of nodes to average; up to 1,024.", methods=["ensemble"]),
    ] = 32
    budgets: Annotated[
        Levels[Annotated[Whole, Field(ge=10, le=5000)]],
        Option(
            Step.COUNTS,
            "The token counts that the search tries; by default 50 to 1,000, in steps of 50.",
            lambda method: (
                f"Of series of {in_words(setting(method.budgets).split(', '))} tokens, those that "
                "passed that test (p > .05) were eligible, and the one nearest to conditional "
                "independence gave the transition probabilities."
            ),
            methods=["paper"],
        ),
    ] = Field(default=list(range(50, 1001, 50)))
    draws: Annotated[
        Literal["prefix", "fresh"],
        Option(
            Step.COUNTS,
            "Whether the budgets share one draw of responses.",
            lambda method: {
                "prefix": "The series were prefixes of one draw.",
                "fresh": "Each series was drawn afresh.",
            }[method.draws],
            methods=["paper"],
        ),
    ] = "prefix"
    length: Annotated[
        Literal["searched", "matched"],
        Option(
            Step.COUNTS,
            "Whether each score has its own token count, or a stimulus has one.",
            lambda method: "The search chose one length for all the scores of a stimulus.",
            vary=("searched", "matched"),
            silent_default=True,
            methods=["paper"],
        ),
    ] = "searched"
    min_tokens: Annotated[
        Annotated[Whole, Field(ge=10, le=5000)] | None,
        Option(
            Step.COUNTS,
            "A short cell is used whole from this many tokens on; with no search, transitions.",
            lambda method: f"A shorter cell was used whole if it had {method.min_tokens} tokens.",
            silent_default=True,
        ),
    ] = None
    unvisited: Annotated[
        Literal["half", "exclude"],
        Option(
            Step.COUNTS,
            "What becomes of a network with a state that is never left.",
            lambda method: {
                "half": "A state that was never left was given probabilities of .5.",
                "exclude": "A network with a state that was never left was excluded.",
            }[method.unvisited],
            vary=("half", "exclude"),
            methods=["paper", "pooled"],
        ),
    ] = "half"

    @property
    def pooling(self) -> Pooling | None:
        """None but for the pooled method."""
        return Pooling() if self.method == "pooled" else None

    @property
    def prior(self) -> float:
        return self.pooling.prior if self.pooling else 0.0

    def ignores(self, option: Option) -> bool:
        return bool(option.methods) and self.method not in option.methods

    @property
    def longest(self) -> int:
        """About the most tokens that a sample reads."""
        return self.pooling.fitted if self.pooling else max(self.budgets)

    @property
    def sign(self) -> int:
        """What multiplies components that have scikit-learn's signs."""
        return -1 if self.signs == "flipped" else 1

    def within(self, supply: int) -> list[int]:
        """The budgets that `supply` tokens can fill; or, from `min_tokens` on, all those tokens."""
        if budgets := sorted(budget for budget in self.budgets if budget <= supply):
            return budgets
        return [supply] if self.min_tokens and supply >= self.min_tokens else []
