"""A loaded decoder: its tokens, and the ways in which it may be batched."""

from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import Any

from tomphi.errors import InputError
from tomphi.models.catalog import ModelInfo

# Families that know a token's place from `position_ids` and the mask alone, at any length.
# The check on loading has short texts, so it can strike a model off this list but not add one.
TREE_MODELS = {"gpt2", "gpt_neox", "llama", "mistral", "mixtral", "olmo2", "qwen2", "qwen3"}
# Texts that stand in for a context. Few tokenizers join a digit to what follows it.
ANCHORS = ("0", ".", "a", "\n")

_TOKENIZING = Lock()  # a call may change a tokenizer's settings, which no other thread may then use


@dataclass(frozen=True)
class Decoder:
    info: ModelInfo
    network: Any
    tokenizer: Any
    plain: bool = False  # batching changes its results, so each text has a pass of its own
    caution: str | None = None  # what the reader of its results must know
    skips_embedding: bool = False  # its `hidden_states` begin after the first block

    @property
    def start_token(self) -> int:
        """The tokenizer's BOS, else its EOS."""
        for token in (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id):
            if token is not None:
                return int(token)
        raise InputError(f"model {self.info.label!r} has neither a BOS nor an EOS token")

    @property
    def device(self) -> Any:
        """Where input goes: the first of the model's devices."""
        return self.network.get_input_embeddings().weight.device

    @property
    def vocabulary(self) -> int:
        return len(self.network.get_input_embeddings().weight)

    @cached_property
    def marks(self) -> list[str]:
        """How its special tokens are spelt."""
        added = self.tokenizer.added_tokens_decoder.values()
        return [token.content for token in added if token.special]

    def refuse_marks(self, text: str, place: str) -> None:
        """For a user's text that goes into a template, where it could not stay text."""
        for mark in self.marks:
            if mark in text:
                raise InputError(
                    f"{place}: holds {mark!r}, which the chat template of {self.info.label} would "
                    "take for its own mark; remove it"
                )

    def _encoding(self, text: str, marks: bool = False, **options: bool) -> Any:
        with _TOKENIZING:
            return self.tokenizer(
                text,
                add_special_tokens=False,
                split_special_tokens=not marks,
                verbose=False,
                **options,
            )

    def tokens(self, text: str, marks: bool = False) -> list[int]:
        """The text's own tokens: no start token, nothing truncated.

        What spells a special token stays text, unless the text is meant to hold such `marks`.
        """
        tokens = list(self._encoding(text, marks)["input_ids"])
        if max(tokens, default=0) >= self.vocabulary:
            raise InputError(
                f"model {self.info.label!r} has {self.vocabulary:,} tokens, and its tokenizer "
                f"gives number {max(tokens):,}; the two do not belong together"
            )
        return tokens

    def following_tokens(self, text: str) -> list[int]:
        """The tokens of a text that follows another, with no token across the join.

        SentencePiece puts a space before a text that stands alone, so this one is given an anchor.
        """
        for anchor in ANCHORS:
            before, joined = (self._encoding(one)["input_ids"] for one in (anchor, anchor + text))
            unknown = self.tokenizer.unk_token_id in before  # it could swallow the text's beginning
            if before and not unknown and joined[: len(before)] == before:
                return self.tokens(anchor + text)[len(before) :]
        return self.tokens(text)

    def offsets(self, text: str) -> list[tuple[int, int]] | None:
        """The characters of each of `tokens(text)`, where the tokenizer can tell."""
        if not self.tokenizer.is_fast:
            return None
        return list(self._encoding(text, return_offsets_mapping=True)["offset_mapping"])

    def batches(self, longest: int) -> bool:
        """Whether texts of up to `longest` tokens may share a pass or a cache, or run at once.

        LongRoPE gives a whole pass other frequencies once any text in it is past a set length.
        """
        rope = getattr(self.network.config.get_text_config(), "rope_parameters", None) or {}
        return not self.plain and not any(
            one.get("rope_type") == "longrope" and longest > one["original_max_position_embeddings"]
            for one in (rope, *rope.values())  # some models have a table for each type of layer
            if isinstance(one, dict)
        )

    def takes_trees(self, length: int) -> bool:
        """Whether a sequence of `length` tokens, its cache included, may hold a tree of texts."""
        config = self.network.config
        return (
            config.model_type in TREE_MODELS
            and config._attn_implementation in ("sdpa", "eager")
            and self.sees_all(length)
        )

    def sees_all(self, length: int) -> bool:
        """Whether a sequence is shorter than the model's sliding window, if it has one."""
        config = self.network.config.get_text_config()
        return length < (getattr(config, "sliding_window", None) or length + 1)

    def threads(self, wanted: int, longest: int) -> int:
        """One on a GPU, where threads would only add up their batches' memory."""
        return wanted if self.device.type == "cpu" and self.batches(longest) else 1
