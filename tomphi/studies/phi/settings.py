"""The study file of the Φ study. Most defaults are the paper's: see docs/study-file.md."""

from dataclasses import asdict
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from tomphi.measures.catalog import PHI, MeasuredMethod
from tomphi.network.method import SamplingMethod
from tomphi.settings.base import About
from tomphi.settings.kinds import Levels, Seed, Whole, no_repeats
from tomphi.settings.models import Models, ModelSpec, listed
from tomphi.studies.phi import sources
from tomphi.studies.phi.baselines import derived
from tomphi.studies.phi.corpus.settings import CorpusSettings


def _layer(value: Any) -> Any:
    if value in ("two-thirds", "last") or str(value).removesuffix(".0").isdecimal():
        return value
    raise ValueError(
        f'must be "paper", or a list of layer numbers, "two-thirds" and "last"; not {value!r}'
    )


Layer = Annotated[int | Literal["two-thirds", "last"], BeforeValidator(_layer)]
Weight = Annotated[float, Field(ge=0, le=100)]


# A sample's identity holds these even at their defaults, as it did in run format 1.
IN_EVERY_IDENTITY = {
    "nodes", "budgets", "markov_df", "unvisited", "length", "versions", "engine", "surrogates"
}  # fmt: skip


class Recipe(SamplingMethod, MeasuredMethod):
    """The keys that decide a sample, beside its place on the grid."""

    def identity(self) -> dict[str, Any]:
        """Its options as JSON, for the names of series. Each task names its own measures."""
        keys = self.changed() | self.model_dump(include=IN_EVERY_IDENTITY)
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


class PhiStudy(Recipe, CorpusSettings):
    """The keys of the grid and of the test. Those of the corpus and the method are inherited."""

    kind: Literal["phi"] = "phi"
    models: Models
    states: Annotated[str, AfterValidator(sources.known)] = sources.ATTENDED
    layers: Levels[Layer] | None = None
    spans: Levels[Literal["entire", "complement", "msv"]] | None = None
    span_weights: tuple[Weight, Weight, Weight] = (1.0, 0.6, 0.2)
    attention: Levels[Literal["literal", "standardized"]] = Field(["literal", "standardized"])
    controls: Levels[Literal["temporal", "spatial"]] = Field(["temporal", "spatial"])
    seeds: Levels[Seed] = Field(list(range(42, 52)))
    permutations: Annotated[Whole, Field(ge=0, le=9999)] = 0
    shuffle: Literal["responses", "participants"] = "responses"
    splits: Annotated[Whole, Field(ge=0, le=100)] | None = None
    baselines: Annotated[
        list[Literal["random_weights", "shuffled_words"]],
        BeforeValidator(listed),
        AfterValidator(no_repeats),
    ] = Field([])
    baseline_seeds: Annotated[Levels[Seed], Field(max_length=10)] = Field([0])
    about: About = ""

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
        for key in ("attention", "spans", "span_weights"):
            if not self.attends and getattr(self, key) != PhiStudy.model_fields[key].default:
                raise ValueError(f'{key}: is for states = "{sources.ATTENDED}" alone')
        return self

    @classmethod
    def first_measures(cls, keys: dict[str, Any]) -> list[str]:
        """Such a run's shuffles have no excess Φ."""
        return [PHI.name] if keys.get("permutations") else super().first_measures(keys)

    @property
    def recipe(self) -> Recipe:
        """Its method alone, with the lists sorted whose order changes nothing."""
        keys = {name: getattr(self, name) for name in Recipe.model_fields}
        keys |= {"budgets": sorted(self.budgets), "versions": sorted(self.versions)}
        return Recipe.model_construct(**keys)

    @property
    def attends(self) -> bool:
        """Whether its source has modes of attention, and spans."""
        return self.states == sources.ATTENDED

    @property
    def modes(self) -> list[str]:
        """The values of the tables' column `attention`."""
        return list(self.attention) if self.attends else ["none"]

    @property
    def halves(self) -> int:
        """Two for each split. By default they add about a tenth to the shuffles' cost at most."""
        return 2 * (min(10, 1 + self.permutations // 25) if self.splits is None else self.splits)

    def baselines_of(self, model: ModelSpec) -> list[ModelSpec]:
        """A model's baselines: one of each kind for each of `baseline_seeds`."""
        return list(derived(model, self.baselines, self.baseline_seeds))

    def with_baselines(self) -> list[ModelSpec]:
        """Each model, and then its baselines."""
        return [one for model in self.models for one in (model, *self.baselines_of(model))]

    def layers_at(self, depth: int) -> list[int]:
        """The study's layers in a model of this depth."""
        named = {"two-thirds": round(2 * depth / 3), "last": depth}
        wanted = self.layers or paper_layers(depth)
        return sorted({named[layer] if isinstance(layer, str) else layer for layer in wanted})


def paper_layers(depth: int) -> list[int]:
    """Twelve layers spread evenly from the first to the last, and the one at two thirds."""
    spread = {round(1 + step * (depth - 1) / 11) for step in range(12)}
    return sorted(spread | {round(2 * depth / 3)})
