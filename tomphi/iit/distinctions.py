"""The parts of a cause-effect structure. Nodes are numbered as in the whole network."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Purview:
    """What a mechanism constrains most irreducibly, in the past or in the future."""

    nodes: tuple[int, ...]
    state: tuple[int, ...] | None  # IIT 4.0: the state that it specifies
    phi: float
    repertoire: tuple[float, ...] | None  # IIT 3.0: each state's probability, first node fastest


@dataclass(frozen=True, repr=False)
class Distinction:
    """A distinction of IIT 4.0, or a concept of IIT 3.0."""

    mechanism: tuple[int, ...]
    state: tuple[int, ...]
    phi: float
    cause: Purview
    effect: Purview
    share: float  # of the system's Φ, as in `PhiResult.by_mechanism`
    version: str

    def __repr__(self) -> str:
        fields = [f"{name}={value!r}" for name, value in vars(self).items() if name != "version"]
        return f"Distinction(IIT {self.version}, {', '.join(fields)})"
