"""The one list of measures. Both Φ studies store, test, draw and word whatever is in it.

Planning reads this file, so it loads no kernel: a measure imports what it needs when it is called.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BeforeValidator, Field, model_validator

from tomphi.iit.limits import REVISED, TAGS
from tomphi.network.method import Method
from tomphi.settings.models import listed
from tomphi.tables.text import in_words

if TYPE_CHECKING:
    from tomphi.measures.networks import Networks

Compute = Callable[["Networks"], ArrayLike]


@dataclass(frozen=True)
class Measure:
    """A number for each binary series.

    Attributes:
        name: of its column, and in a study's `measures`. Shards are reused by it, so a measure
            whose values change needs a `Change` in both studies, or a new name.
        label: as it stands within a sentence.
        meaning: what completes "The label is ...", in a methods paragraph and under a figure.
        compute: from `Networks` to a number for each. With `by_version`, it takes a version too.
        by_version: it has a value, and a column, under each version of IIT.
        without: the versions under which it has none all the same.
        needs: an option of the method without which it has no value.
        of_text: it reads tokens, which recordings do not have.
        on_request: a study has it only where its `measures` or its method name it.
    """

    name: str
    label: str
    meaning: str
    compute: Callable[..., ArrayLike]
    by_version: bool = False
    without: Sequence[str] = ()
    needs: str = ""
    of_text: bool = False
    on_request: bool = False

    @property
    def axis_label(self) -> str:
        """For a figure, in which Φ could be taken for that of one state."""
        return "mean Φ" if self is PHI else self.label

    def column(self, version: str) -> str:
        """Its name in a table of samples, such as `phi3`."""
        return self.name + TAGS[version] if self.by_version else self.name


PHI = Measure(
    "phi",
    "Φ",
    "integrated information",
    lambda networks, version: networks.mean_phi(version).phi,
    by_version=True,
)
EXCESS = Measure(
    "excess",
    "excess Φ",
    "Φ minus that of surrogates, whose nodes keep their own dynamics and lose their coupling",
    lambda networks, version: networks.mean_phi(version).phi - networks.surrogate_phi(version),
    by_version=True,
    needs="surrogates",
)
LOG_PHI = Measure(
    "log_phi",
    "log Φ",
    "the natural logarithm of 1 + Φ, taken in each state before any averaging",
    lambda networks, version: networks.mean_phi(version).log_phi,
    by_version=True,
    without=["3.0"],
    on_request=True,
)
SUM_PHI_D = Measure(
    "sum_phi_d",
    "Σφ_d",
    "the part of IIT 4.0's Φ that its distinctions give, without their relations",
    lambda networks, version: networks.mean_phi(version).mechanism_phi,
    by_version=True,
    without=["3.0"],
    on_request=True,
)


def _of_counts(module: str, function: str) -> Compute:
    """A function of this folder that takes the counted transitions."""
    return lambda networks: getattr(import_module(f"{__package__}.{module}"), function)(
        networks.seen
    )


def _lempel_ziv(networks: "Networks") -> ArrayLike:
    from tomphi.measures.lempel_ziv import complexity

    return [complexity(series.states, series.nodes) for series in networks.series]


TDMI = Measure(
    "tdmi",
    "time-delayed mutual information",
    "what one state of the network tells of the next, in bits",
    _of_counts("information", "delayed_information"),
    on_request=True,
)
REPETITION = Measure(
    "repetition",
    "repetition",
    "the share of the counted pairs of tokens that repeat an earlier pair",
    lambda networks: networks.repetition(),
    of_text=True,
    on_request=True,
)
MEASURES = [
    PHI,
    EXCESS,
    LOG_PHI,
    SUM_PHI_D,
    TDMI,
    REPETITION,
    Measure(
        "entropy_rate",
        "entropy rate",
        "what is left unknown of the next state, given the present one, in bits",
        _of_counts("information", "entropy_rate"),
        on_request=True,
    ),
    Measure(
        "lempel_ziv",
        "Lempel-Ziv complexity",
        "the number of new phrases in the series of states, as a share of a random series'",
        _lempel_ziv,
        on_request=True,
    ),
    Measure(
        "phi_star",
        "Φ*",
        "the information, in bits, that is lost by decoding each node on its own",
        _of_counts("information", "phi_star"),
        on_request=True,
    ),
    Measure(
        "synergy",
        "synergy",
        "the information that a pair of nodes carries forward only together, in bits, averaged "
        "over the pairs",
        _of_counts("decomposition", "synergy"),
        on_request=True,
    ),
    Measure(
        "phi_r",
        "Φ_R",
        "what a pair of nodes carries forward beyond each node's own, with their redundancy "
        "counted once, in bits, averaged over the pairs",
        _of_counts("decomposition", "revised_phi"),
        on_request=True,
    ),
]


def named(name: str) -> Measure:
    """The measure of this name."""
    return {measure.name: measure for measure in MEASURES}[name]


def by_version(measures: list[Measure], versions: Iterable[str]) -> list[tuple[Measure, str]]:
    """Each measure under each version of IIT; and last, with "", those that have no version."""
    pairs = [(m, v) for v in versions for m in measures if m.by_version and v not in m.without]
    return pairs + [(measure, "") for measure in measures if not measure.by_version]


class MeasuredMethod(Method):
    """A method with its choice of measures. By default they are all but those on request."""

    reads_text: ClassVar[bool] = False

    measures: Annotated[list[str], BeforeValidator(listed)] = Field(default=[])
    """What is tested beside "phi". By default that is "excess" with `surrogates`, and in an
    ensemble "tdmi" and "repetition"."""

    @model_validator(mode="after")
    def _settle_measures(self) -> Self:
        """The default is spelt out, so that a stored run keeps its measures as the list grows."""
        if "measures" not in self.model_fields_set:
            self.measures[:] = [measure.name for measure in self.default_measures()]
        known = [measure.name for measure in MEASURES]
        for name in self.measures:
            if name not in known:
                raise ValueError(f"measures: there are {in_words(known)}; not {name!r:.40}")
            if (option := named(name).needs) and not getattr(self, option):
                raise ValueError(f"measures: {name!r} needs `{option}` too")
            if named(name).of_text and not self.reads_text:
                raise ValueError(f"measures: {name!r} is of tokens, which recordings do not have")
            if not by_version([named(name)], self.versions):
                raise ValueError(f'measures: {name!r} needs "4.0" among the `versions`')
        return self

    def default_measures(self) -> list[Measure]:
        """Those of a study that names none."""
        usual = (measure for measure in MEASURES if not measure.on_request)
        return [measure for measure in usual if not measure.needs or getattr(self, measure.needs)]

    @classmethod
    def from_stored(cls, keys: dict[str, Any], file: Path) -> Self:
        """A run from before the key `measures` has those that its tomphi tested."""
        return super().from_stored({"measures": cls.first_measures(keys)} | keys, file)

    @classmethod
    def first_measures(cls, keys: dict[str, Any]) -> list[str]:
        """The measures of a stored run whose `keys` name none."""
        return [PHI.name, EXCESS.name] if keys.get("surrogates") else [PHI.name]

    @property
    def tested(self) -> list[Measure]:
        """The chosen measures, in the order of the list. Φ is always the first."""
        return [measure for measure in MEASURES if measure is PHI or measure.name in self.measures]

    @property
    def stored(self) -> list[Measure]:
        """Those that a table of samples has. Surrogates give excess Φ, tested or not."""
        if self.surrogates and EXCESS not in self.tested:
            return [*self.tested, EXCESS]
        return self.tested


def _mean(attribute: str, version: str, networks: "Networks") -> ArrayLike:
    values: ArrayLike = getattr(networks.mean_phi(version), attribute)
    return values


def _details_of_phi(method: Method, version: str) -> dict[str, Compute]:
    """What the engine gives beside Φ. It describes Φ, and is not tested."""
    tag = TAGS[version]
    attributes = {}
    if version != "3.0":
        attributes["phi_s_2026" if version == REVISED else "phi_s"] = "system_phi"
        attributes |= {name + tag: name for name in ("phi_s_zero", "phi_min", "phi_max")}
    if method.system == "complex":
        attributes[f"complex_nodes{tag}"] = "nodes"
    return {name: partial(_mean, attribute, version) for name, attribute in attributes.items()}


def columns_of(method: Method, measures: list[Measure], details: bool) -> dict[str, Compute]:
    """By column name, the function that gives it from `Networks`.

    With `details`, Φ brings φ_s, its range over ties and the size of its complex.
    """
    columns: dict[str, Compute] = {}
    for measure, version in by_version(measures, method.versions):
        compute = partial(measure.compute, version=version) if version else measure.compute
        columns[measure.column(version)] = compute
        if measure is PHI and details:
            columns |= _details_of_phi(method, version)
    return columns


def values_of(network: "Networks", measures: list[Measure], details: bool) -> dict[str, float]:
    """By column name, the values of a batch of one network."""
    columns = columns_of(network.method, measures, details)
    return {name: float(np.asarray(compute(network))[0]) for name, compute in columns.items()}
