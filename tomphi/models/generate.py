"""Sample what a model says after a batch of prompts or chats."""

import inspect
from collections.abc import Sequence
from datetime import date
from functools import partial
from itertools import accumulate, takewhile
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from tomphi.errors import InputError
from tomphi.models.batches import run_batches, threads_restored
from tomphi.models.catalog import no_chat_template
from tomphi.models.contexts import encode, past
from tomphi.models.decoder import Decoder

Chat = list[dict[str, str]]
TOP_K = 40
# For a template that tells the date, which would change the results daily.
TODAY = date(2024, 7, 26)


def require_chat_template(decoder: Decoder) -> None:
    if not decoder.tokenizer.chat_template:
        raise no_chat_template(decoder.info)


def chat_text(decoder: Decoder, chat: Chat) -> str:
    """The prompt that asks for the next reply, with no reasoning first where that is a choice."""
    from transformers.utils import chat_template_utils

    with patch.object(chat_template_utils, "datetime", SimpleNamespace(now=lambda: TODAY)):
        text: str = decoder.tokenizer.apply_chat_template(
            chat, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )
    return text


def chat_tokens(decoder: Decoder, chat: Chat) -> list[int]:
    return decoder.tokens(chat_text(decoder, chat), marks=True)


def sample_replies(
    decoder: Decoder,
    chats: Sequence[Chat],
    max_tokens: int,
    temperature: float,
    seed: int,
    memo: dict[tuple[int, ...], Any] | None = None,
) -> list[str | None]:
    """A reply to each chat, or None where it had not ended after `max_tokens`."""
    prompts = [chat_tokens(decoder, chat) for chat in chats]
    replies = sample_tokens(decoder, prompts, max_tokens, temperature, seed, memo)
    return [
        decoder.tokenizer.decode(reply, skip_special_tokens=True) if ended else None
        for reply, ended in replies
    ]


def sample_tokens(
    decoder: Decoder,
    prompts: Sequence[list[int]],
    max_tokens: int,
    temperature: float,
    seed: int,
    memo: dict[tuple[int, ...], Any] | None = None,
) -> list[tuple[list[int], bool]]:
    """What follows each prompt, up to a stop token; and whether one came within `max_tokens`.

    Each token is drawn from the `TOP_K` likeliest; temperature 0 takes the likeliest.
    The same prompts and seed give the same tokens. Calls to one model that are given the same
    `memo` read the prompts' common beginning once.
    """
    import torch
    import transformers

    longest = max(map(len, prompts))
    if decoder.info.context and longest + max_tokens > decoder.info.context:
        raise InputError(
            f"a prompt of {longest} tokens and a reply of {max_tokens} pass the context of "
            f"{decoder.info.label}, {decoder.info.context} tokens"
        )
    stops, threads = _stop_tokens(decoder), torch.get_num_threads()
    sampling = {"do_sample": True, "temperature": float(temperature), "top_k": TOP_K}
    config = transformers.GenerationConfig(
        max_new_tokens=max_tokens,
        eos_token_id=sorted(stops),
        pad_token_id=decoder.start_token,
        use_cache=decoder.batches(longest + max_tokens),
        **(sampling if temperature else {}),
    )

    def work(batch: Sequence[list[int]]) -> list[list[int]]:
        torch.set_num_threads(threads)  # a sampled text need not be the same on every machine
        rests = [prompt[len(shared) :] for prompt in batch]
        length = len(shared) + sum(len(rest) + max_tokens for rest in rests)
        if cache and decoder.takes_trees(length):
            return _grow_tree(decoder, cache, rests, max_tokens, temperature, stops)
        inputs = _inputs(decoder, batch, shared, cache)
        out = decoder.network.generate(**inputs, generation_config=config)
        return list(out[:, max(map(len, batch)) :].tolist())

    # `generate` fills whatever `config` leaves unset from the model's own settings.
    own_settings_hidden = patch.object(decoder.network, "generation_config", config)
    gpus = range(torch.cuda.device_count())  # unnamed, several would earn a warning
    with threads_restored(), torch.random.fork_rng(gpus), own_settings_hidden:
        shared = _shared_start(prompts) if _takes_padding(decoder, longest + max_tokens) else []
        cache = _encoded(decoder, shared, {} if memo is None else memo) if shared else None
        torch.manual_seed(seed)
        found = list(run_batches(work, [prompts] if cache else [[one] for one in prompts]))
    replies = [list(takewhile(lambda token: token not in stops, row)) for row in found]
    return [(reply, reply != row) for reply, row in zip(replies, found, strict=True)]


def _encoded(decoder: Decoder, tokens: list[int], memo: dict[tuple[int, ...], Any]) -> Any:
    if (key := tuple(tokens)) not in memo:
        memo.clear()
        memo[key] = encode(decoder, tokens)
    return memo[key]


def _grow_tree(
    decoder: Decoder,
    cache: Any,
    rests: list[list[int]],
    max_tokens: int,
    temperature: float,
    stops: set[int],
) -> list[list[int]]:
    """The tokens drawn after `cache` and each of `rests`, up to and with a stop token.

    All replies grow in one sequence, where a token sees the cache and its own branch. So the
    cache is held once, nothing is padded, and a reply that has ended costs no more.
    """
    import torch

    network, start = decoder.network, cache.get_seq_length()
    held = past(network, cache, 1)
    tensor = partial(torch.tensor, device=decoder.device)
    branches = tensor([-1] * start)  # of each token so far
    replies: list[list[int]] = [[] for _ in rests]
    unread = dict(enumerate(rests))
    while unread:
        new = [
            (token, branch, start + len(rests[branch]) + len(replies[branch]) + back)
            for branch, tokens in unread.items()
            for back, token in enumerate(tokens, -len(tokens))
        ]
        ids, own, positions = tensor(new).T
        before, branches = len(branches), torch.cat([branches, own])
        seen = ((branches == own[:, None]) | (branches < 0)).tril(before)
        mask = torch.zeros_like(seen, dtype=network.dtype)
        logits = network(
            input_ids=ids[None],
            position_ids=positions[None],
            attention_mask=mask.masked_fill(~seen, torch.finfo(mask.dtype).min)[None, None],
            # A tensor would be sent to the first GPU, and the states are on the last.
            logits_to_keep=[end - 1 for end in accumulate(map(len, unread.values()))],
            **held,
        ).logits[0]
        for branch, token in zip(unread, _draw(logits, temperature), strict=True):
            replies[branch].append(token)
        unread = {
            branch: replies[branch][-1:]
            for branch in unread
            if replies[branch][-1] not in stops and len(replies[branch]) < max_tokens
        }
    return replies


def _draw(logits: Any, temperature: float) -> list[int]:
    """A token for each row of logits."""
    values, tokens = logits.float().topk(min(TOP_K, logits.shape[1]))
    if temperature:
        tokens = tokens.gather(1, (values / temperature).softmax(1).multinomial(1))
    return list(tokens[:, 0].tolist())


def _takes_padding(decoder: Decoder, length: int) -> bool:
    """Whether the model is told each token's position, so that padding takes up none."""
    return (
        decoder.batches(length)
        and decoder.sees_all(length)
        and "position_ids" in inspect.signature(decoder.network.forward).parameters
    )


def _shared_start(prompts: Sequence[list[int]]) -> list[int]:
    """The instruction: the tokens with which all prompts begin, but for any prompt's last."""
    places = zip(*(prompt[:-1] for prompt in prompts), strict=False)
    return [place[0] for place in takewhile(lambda place: len(set(place)) == 1, places)]


def _inputs(
    decoder: Decoder, prompts: Sequence[list[int]], shared: list[int], cache: Any
) -> dict[str, Any]:
    """Padding goes after the shared tokens, so that every row reads the one `cache` of them."""
    import torch

    width, at = max(map(len, prompts)), len(shared)
    rows = [[*shared, *[-1] * (width - len(prompt)), *prompt[at:]] for prompt in prompts]
    ids = torch.tensor(rows, device=decoder.device)
    inputs = {"input_ids": ids.clamp(min=0), "attention_mask": (ids >= 0).long()}
    return inputs | (past(decoder.network, cache, len(rows)) if cache else {})


def _stop_tokens(decoder: Decoder) -> set[int]:
    configured = decoder.network.generation_config.eos_token_id
    listed = configured if isinstance(configured, list) else [configured]
    return {token for token in (*listed, decoder.tokenizer.eos_token_id) if token is not None}
