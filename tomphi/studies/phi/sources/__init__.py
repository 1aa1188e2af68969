"""Where a Φ study's series come from. The study's key `states` names a module of this folder.

Such a module defines `SOURCE`, a subclass of `ModelSource` if it runs a model.
All that follows it sees only `Segments`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any

from tomphi.runs.manifest import Run
from tomphi.studies.phi.stored_inputs import Reading, SeriesFields, Tokens
from tomphi.tables.text import listing

if TYPE_CHECKING:
    import h5py
    import numpy as np

    from tomphi.models.decoder import Decoder
    from tomphi.network.segments import Segments

ATTENDED, IN_CONTEXT, ACTIVATIONS = "attended", "in_context", "activations"
Split = tuple[list[int], list[int]]  # the tokens before a response, and its own


@dataclass(frozen=True)
class Job:
    """One stimulus to extract. Its `responses` are the distinct ones, in their stored order."""

    decoder: "Decoder"
    story: str
    responses: list[Split]
    layers: list[int]
    threads: int
    heads: bool = False  # the norms of the heads' outputs are wanted, and not the hidden states
    held: list[int] | None = None  # the dimensions that the study needs, if not all


class Source(ABC):
    """One stimulus's responses at one layer, as an open file holds them."""

    checks_itself = False  # each array that it reads has a checksum, so the file's is not needed

    def __init__(self, run: Run, group: "h5py.Group", fields: SeriesFields, path: Path) -> None:
        """`group` is the stimulus's, in the file at `path`."""
        self.run = run
        self.group = group
        self.layer = fields["layer"]

    @abstractmethod
    def segments(self, fields: SeriesFields, rows: list[int]) -> "Segments":
        """A segment, (time, dimensions), for each of these rows of the distinct responses."""

    @staticmethod
    @abstractmethod
    def sentence(keys: dict[str, Any], spans: set[str]) -> str:
        """What a methods paragraph says of it, from the study's keys and the spans that it ran."""

    @staticmethod
    def layer_bytes(width: int, tokens: Tokens) -> int:
        """About how much it stores of a stimulus at one layer of a model of this width."""
        return 4 * width * tokens["responses"]

    def means(self, rows: list[int]) -> "np.ndarray | None":
        """(rows, width): these responses' mean hidden states, if they were stored."""
        # `get` would take a damaged array for an absent one.
        if "means" not in self.group[str(self.layer)]:
            return None
        means: np.ndarray = self.group[f"{self.layer}/means"][()]
        return means[rows]


class ModelSource(Source):
    """One that the extraction stage fills."""

    @staticmethod
    def tokens(
        decoder: "Decoder", story: str, responses: list[str], reading: Reading | None
    ) -> list[Split]:
        """By default, each response stands alone after the start token."""
        return [([decoder.start_token], decoder.tokens(text)) for text in responses]

    @staticmethod
    @abstractmethod
    def extract(job: Job, out: "h5py.Group") -> None:
        """Run the model, and store what `segments` reads.

        For the ladder, `out[f"{layer}/means"]` may hold each response's mean hidden state.
        """


def known(name: str) -> str:
    """Refuse the name of no source, with a `ValueError` as a validator does."""
    names = [module.name for module in iter_modules(__path__)]
    if name not in names:
        raise ValueError(f"must be one of {listing(names)}, not {name!r:.40}")
    return name


def named(name: str) -> type[Source]:
    """The source that a study's `states` names."""
    source: type[Source] = import_module(f"{__name__}.{name}").SOURCE
    return source
