"""The study file of the Φ study. The docs' reference is made from its keys' docstrings."""

from collections.abc import Iterator
from dataclasses import asdict
from math import ceil, gcd
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from tomphi.measures import catalog
from tomphi.measures.catalog import LOG_PHI, PHI, SUM_PHI_D, Measure, MeasuredMethod
from tomphi.models.catalog import ModelInfo
from tomphi.network.method import SamplingMethod
from tomphi.settings.base import About
from tomphi.settings.kinds import Levels, Seed, Whole, no_repeats
from tomphi.settings.models import NO_MODEL, WRONG_STORY, Baseline, Models, ModelSpec, listed
from tomphi.studies.phi import sources
from tomphi.studies.phi.baselines import derived
from tomphi.studies.phi.source_settings import IN_CONTEXT_ALONE, SourceSettings

DEPTHS = {"one-third": 1 / 3, "two-thirds": 2 / 3, "last": 1}
ALL = "all"
ENSEMBLE = "ensemble"
UNATTENDED = "none"  # in the column `attention`, for any source but the attended one
ATTENDED_ALONE = ("attention", "spans", "span_weights")
FIRST_SEED = 42
MOST_SEEDS = 8  # of an ensemble, by default; criterion 3 then has enough samples from two stimuli
# Li's grid, which stands in for the defaults of `PhiStudy` under any method but the ensemble.
PAPERS_DEFAULTS = {
    "layers": "paper",
    "attention": ["literal", "standardized"],
    "controls": ["temporal", "spatial"],
    "seeds": list(range(FIRST_SEED, FIRST_SEED + 10)),
    "permutations": 0,
    "baselines": [],
}


def _layer(value: Any) -> Any:
    if value in [*DEPTHS, ALL] or str(value).removesuffix(".0").isdecimal():
        return value
    raise ValueError(
        'must be "all", "paper", or a list of layer numbers, "one-third", "two-thirds" and "last"; '
        f"not {value!r}"
    )


Layer = Annotated[int | Literal["one-third", "two-thirds", "last", "all"], BeforeValidator(_layer)]
FEW_LAYERS: list[Layer] = ["one-third", "two-thirds", "last"]
Weight = Annotated[float, Field(ge=0, le=100)]


# A sample's identity holds these even at their defaults, as it did in run format 1.
IN_EVERY_IDENTITY = {
    "nodes", "budgets", "markov_df", "unvisited", "length", "versions", "engine", "surrogates"
}  # fmt: skip


class Recipe(SamplingMethod, MeasuredMethod):
    """The keys that decide a sample, beside its place on the grid."""

    reads_text: ClassVar[bool] = True

    @property
    def is_ensemble(self) -> bool:
        return self.method == ENSEMBLE

    def main_measure(self, version: str) -> Measure:
        """What the study's answer rests on. A few states rule a mean of IIT 4.0's Φ itself."""
        return SUM_PHI_D if self.is_ensemble and version != "3.0" else PHI

    def default_measures(self) -> list[Measure]:
        simpler = [catalog.TDMI, catalog.REPETITION] if self.is_ensemble else []
        return [*super().default_measures(), *simpler]

    @property
    def tested(self) -> list[Measure]:
        """Under IIT 4.0, the ensemble always has the steadier forms of Φ too."""
        names = [measure.name for measure in super().tested]
        if self.is_ensemble and self.versions != ["3.0"]:
            names += [LOG_PHI.name, SUM_PHI_D.name]
        return [measure for measure in catalog.MEASURES if measure.name in names]

    def identity(self) -> dict[str, Any]:
        """Its options as JSON, for the names of series. Each task names its own measures."""
        keys = self.changed() | self.model_dump(include=IN_EVERY_IDENTITY)
        if self.is_ensemble:
            keys["subnetworks"] = self.subnetworks
        if self.pooling:
            del keys["method"]
            keys["pooling"] = asdict(self.pooling)
        return keys

    @classmethod
    def from_identity(cls, identity: dict[str, Any], measures: list[str]) -> "Recipe":
        """The inverse of `identity`."""
        keys = identity | {"measures": measures}
        if keys.pop("pooling", None):
            keys["method"] = "pooled"
        return cls.model_validate(keys)


class PhiStudy(Recipe, SourceSettings):
    """The keys of the grid and of the test. Those of the series and the method are inherited."""

    kind: Literal["phi"] = "phi"
    """It may be left out for "phi"."""
    models: Models = Field([])
    """Names on the Hugging Face hub, folders, or tables; 100 at most."""
    layers: Levels[Layer] | None = Field(FEW_LAYERS)
    """Numbers, where 0 is the embedding; "one-third", "two-thirds", "last", "all" or "paper"."""
    spans: Levels[Literal["entire", "complement", "msv"]] | None = None
    """By default, every kind that has labels."""
    span_weights: tuple[Weight, Weight, Weight] = (1.0, 0.6, 0.2)
    """For a span, its context and the rest."""
    attention: Levels[Literal["literal", "standardized"]] = Field(["standardized"])
    """How a response is rewritten by its story."""
    controls: Levels[Literal["temporal", "spatial"]] = Field(["temporal"])
    """What is shuffled when a series is drawn."""
    seeds: Levels[Seed] = Field([])
    """By default from 42 on: eight, or as many as share the subnetworks evenly."""
    permutations: Annotated[Whole, Field(ge=0, le=9999)] = 99
    """Shuffles of the scores, up to 9,999. A test needs 19."""
    shuffle: Literal["responses", "participants"] | None = None
    """What is shuffled; by default "participants" where one gave several answers, else
    "responses"."""
    splits: Annotated[Whole, Field(ge=0, le=100)] | None = None
    """Divisions of each cell in two, for reliability; by default 1 to 10, by the permutations."""
    baselines: Annotated[
        list[Literal["no_model", "random_weights", "shuffled_words", "wrong_story"]],
        BeforeValidator(listed),
        AfterValidator(no_repeats),
    ] = Field(["no_model"])
    """Each adds one for every model."""
    baseline_seeds: Annotated[Levels[Seed], Field(max_length=10)] = Field([0])
    """Each gives another of every baseline; 10 at most."""
    about: About = ""
    """Where the data come from, in 2,000 characters at most."""

    @classmethod
    def method_of(cls, keys: dict[str, Any]) -> Any:
        """The method that these keys name, or that one of them implies; or None."""
        implied = (o.methods[0] for name, o in cls.options().items() if o.methods and name in keys)
        return keys.get("method", next(implied, None))

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_the_method(cls, keys: Any) -> Any:
        if not isinstance(keys, dict):
            return keys
        method = cls.method_of(keys) or ENSEMBLE
        defaults = {} if method == ENSEMBLE else PAPERS_DEFAULTS
        if keys.get("activations") is not None:
            defaults = defaults | {"layers": [ALL], "baselines": []}
            keys = {key: value for key, value in keys.items() if key != "models" or value}
        return defaults | keys | {"method": method}

    @model_validator(mode="after")
    def _models_or_arrays(self) -> Self:
        if self.activations is None:
            if not self.models:
                raise ValueError("the key 'models' is required, or else 'activations'")
            if WRONG_STORY in self.baselines and not self.reads_story:
                raise ValueError(f"baselines: {WRONG_STORY!r} needs a `prompt` with the story")
            return self
        for key in ("models", "baselines", "augmented"):
            if getattr(self, key):
                raise ValueError(f"{key}: there can be none with `activations`, as no model is run")
        for measure in self.tested:
            if measure.of_text:
                raise ValueError(f"measures: {measure.name!r} is of tokens, which arrays lack")
        return self

    def default_measures(self) -> list[Measure]:
        usual = super().default_measures()
        return [measure for measure in usual if not (measure.of_text and self.activations)]

    @model_validator(mode="after")
    def _settle_seeds(self) -> Self:
        if not self.seeds:
            self.seeds.extend(range(FIRST_SEED, FIRST_SEED + gcd(self.subnetworks, MOST_SEEDS)))
        return self

    @field_validator("layers", mode="before")
    @classmethod
    def _paper_layers(cls, value: Any) -> Any:
        return None if value in ("paper", ["paper"]) else value

    @model_validator(mode="after")
    def _nodes_within_reach(self) -> Self:
        from tomphi.iit.limits import check_nodes

        for version in self.versions:
            check_nodes(version, self.nodes)
        return self

    @model_validator(mode="after")
    def _labels_leave_room(self) -> Self:
        try:
            no_repeats([model.label for model in self.with_baselines()])
        except ValueError as error:
            raise ValueError(f"models: {error}, once as a baseline; change that `label`") from None
        return self

    @model_validator(mode="after")
    def _attention_needs_its_source(self) -> Self:
        for key in ATTENDED_ALONE:
            defaults = PhiStudy.model_fields[key].default, PAPERS_DEFAULTS.get(key)
            if not self.attends and getattr(self, key) not in defaults:
                raise ValueError(f'{key}: is for states = "{sources.ATTENDED}" alone')
        return self

    @classmethod
    def from_stored(cls, keys: dict[str, Any], file: Path) -> Self:
        """A run from before these keys had no choice of them."""
        return super().from_stored({"method": "paper", "shuffle": "responses"} | keys, file)

    @classmethod
    def first_measures(cls, keys: dict[str, Any]) -> list[str]:
        """Such a run's shuffles have no excess Φ."""
        return [PHI.name] if keys.get("permutations") else super().first_measures(keys)

    @property
    def recipe(self) -> Recipe:
        """Its method alone, with the lists sorted whose order changes nothing.

        A recipe is that of one sample, and so has one seed's share of the subnetworks.
        """
        keys = {name: getattr(self, name) for name in Recipe.model_fields}
        if self.is_ensemble:
            keys["subnetworks"] = ceil(self.subnetworks / len(self.seeds))
        keys |= {"budgets": sorted(self.budgets), "versions": sorted(self.versions)}
        return Recipe.model_construct(**keys)

    @property
    def modes(self) -> list[str]:
        """The values of the tables' column `attention`."""
        return list(self.attention) if self.attends else [UNATTENDED]

    def unused_keys(self) -> list[str]:
        """Those that its method or its source leaves without effect."""
        keys = [name for name, option in self.options().items() if self.ignores(option)]
        if not self.attends:
            keys += ATTENDED_ALONE
        if self.states != sources.IN_CONTEXT:
            keys += IN_CONTEXT_ALONE
        return keys

    @property
    def halves(self) -> int:
        """Two for each split. By default they add about a tenth to the shuffles' cost at most."""
        return 2 * (min(10, 1 + self.permutations // 25) if self.splits is None else self.splits)

    def _each_set(self) -> Iterator[tuple[ModelSpec, list[int] | None]]:
        given = ModelSpec(name=sources.ACTIVATIONS, label=sources.ACTIVATIONS)
        for model in self.models or [given]:
            if not self.node_sets:
                yield model, None
            for name, dimensions in self.node_sets.items():
                label = f"{model.label}: {name}" if self.models else name
                yield model.model_copy(update={"label": label}), dimensions

    @property
    def studied(self) -> list[ModelSpec]:
        """What the tables call models: each one, or the user's arrays, for each of `node_sets`."""
        return [model for model, _ in self._each_set()]

    def node_set(self, label: str) -> list[int] | None:
        """That of one of `studied`, or of its baseline."""
        for model, dimensions in self._each_set():
            if label in (each.label for each in (model, *self.baselines_of(model))):
                return dimensions
        return None

    def baselines_of(self, model: ModelSpec) -> list[Baseline]:
        """A model's baselines: one of each kind for each of `baseline_seeds`."""
        return list(derived(model, self.baselines, self.baseline_seeds))

    def without_model(self, label: str) -> str | None:
        """The label of a model's baseline with no model, if it has one; of several, the first."""
        models = (model for model in self.studied if model.label == label)
        others = (other for model in models for other in self.baselines_of(model))
        return next((other.label for other in others if other.baseline == NO_MODEL), None)

    def with_baselines(self) -> list[ModelSpec]:
        """Each model, and then its baselines."""
        return [one for model in self.studied for one in (model, *self.baselines_of(model))]

    def layers_of(self, model: ModelInfo) -> list[int]:
        """With no model there are only the tokens' vectors, which count as layer 0."""
        return [0] if model.baseline == NO_MODEL else self.layers_at(model.depth)

    def layers_at(self, depth: int) -> list[int]:
        """The study's layers in a model of this depth."""
        named = {name: min(depth, max(1, round(share * depth))) for name, share in DEPTHS.items()}
        wanted = self.layers or paper_layers(depth)
        if ALL in wanted or (not depth and wanted != self.layers):
            return list(range(int(self.dimensions == "heads"), depth + 1))  # layer 0 has no heads
        return sorted({named[layer] if isinstance(layer, str) else layer for layer in wanted})


def paper_layers(depth: int) -> list[int]:
    """Twelve layers spread evenly from the first to the last, and the one at two thirds."""
    spread = {round(1 + step * (depth - 1) / 11) for step in range(12)}
    return sorted(spread | {round(2 * depth / 3)})
