"""A model's tokenizer with no model behind it: each token's state is a fixed random vector."""

from dataclasses import dataclass, field

import numpy as np

from tomphi.models.decoder import Decoder


@dataclass(frozen=True)
class NoModel(Decoder):
    """It has no network, and only layer 0."""

    _vectors: dict[int, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    @property
    def device(self) -> str:
        return "cpu"

    @property
    def vocabulary(self) -> int:
        return len(self.tokenizer)

    def states(self, tokens: list[int]) -> np.ndarray:
        """(1 + tokens, width), the start token first. NumPy's legacy stream never changes."""
        return np.array([self._vector(token) for token in [self.start_token, *tokens]])

    def _vector(self, token: int) -> np.ndarray:
        if token not in self._vectors:
            random = np.random.RandomState([self.info.baseline_seed or 0, token])
            self._vectors[token] = random.standard_normal(self.info.width).astype(np.float32)
        return self._vectors[token]
