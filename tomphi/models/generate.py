"""Sample an instruction model's replies to a batch of chats."""

import inspect
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from tomphi.errors import InputError
from tomphi.models.batches import run_batches, threads_restored
from tomphi.models.complete import continuations
from tomphi.models.contexts import cache_name, encode
from tomphi.models.decoder import Decoder

Chat = list[dict[str, str]]
TOP_K = 40


def require_chat_template(decoder: Decoder) -> None:
    if not decoder.tokenizer.chat_template:
        raise InputError(
            f"model {decoder.info.label!r} has no chat template, so it cannot follow an "
            "instruction; use an instruction model"
        )


def chat_tokens(decoder: Decoder, chat: Chat) -> list[int]:
    """The prompt that asks for the next reply, with no reasoning first where that is a choice."""
    text = decoder.tokenizer.apply_chat_template(
        chat, tokenize=False, add_generation_prompt=True, enable_thinking=False
    )
    return list(decoder.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])


def sample_replies(
    decoder: Decoder, chats: Sequence[Chat], max_tokens: int, temperature: float, seed: int
) -> list[str | None]:
    """A reply to each chat, or None where it had not ended after `max_tokens`.

    The same chats and seed give the same replies. Temperature 0 takes the likeliest token.
    """
    import torch

    prompts = [chat_tokens(decoder, chat) for chat in chats]
    longest = max(map(len, prompts))
    if decoder.info.context and longest + max_tokens > decoder.info.context:
        raise InputError(
            f"a prompt of {longest} tokens and a reply of {max_tokens} pass the context of "
            f"{decoder.info.label}, {decoder.info.context} tokens"
        )
    threads = torch.get_num_threads()
    with threads_restored():
        if not _takes_padding(decoder, longest + max_tokens):
            return _one_by_one(decoder, prompts, max_tokens, temperature, seed)

    def work(batch: Sequence[list[int]]) -> list[str | None]:
        torch.set_num_threads(threads)  # a sampled text need not be the same on every machine
        return _continue(decoder, batch, max_tokens, temperature, seed)

    return list(run_batches(work, [prompts]))


def _takes_padding(decoder: Decoder, length: int) -> bool:
    """Whether the model is told each token's position, and keeps only keys and values."""
    return (
        decoder.batches(length)
        and decoder.sees_all(length)
        and "position_ids" in inspect.signature(decoder.network.forward).parameters
        and encode(decoder, [0]) is not None
    )


def _one_by_one(
    decoder: Decoder, prompts: Sequence[list[int]], max_tokens: int, temperature: float, seed: int
) -> list[str | None]:
    import torch

    stops = _stop_tokens(decoder)
    settings: dict[str, Any] = {"do_sample": temperature > 0, "eos_token_id": sorted(stops)}
    if temperature:
        settings |= {"temperature": temperature, "top_k": TOP_K, "top_p": 1.0}
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        found = continuations(decoder, prompts, max_tokens, **settings)
    replies = [list(takewhile(lambda token: token not in stops, row)) for row in found]
    return [
        decoder.tokenizer.decode(reply, skip_special_tokens=True) if reply != row else None
        for reply, row in zip(replies, found, strict=True)
    ]


def _continue(
    decoder: Decoder, prompts: Sequence[list[int]], max_tokens: int, temperature: float, seed: int
) -> list[str | None]:
    """The instruction that the prompts share is computed once; a finished row leaves the batch."""
    import torch

    places = zip(*(prompt[:-1] for prompt in prompts), strict=False)
    shared = [place[0] for place in takewhile(lambda place: len(set(place)) == 1, places)]
    width = max(map(len, prompts)) - len(shared)
    tails = [prompt[len(shared) :] for prompt in prompts]
    # Padding goes between the shared tokens and a row's own, and takes up no position.
    ids = torch.tensor([[0] * (width - len(tail)) + tail for tail in tails], device=decoder.device)
    mask = ids.new_tensor(
        [[1] * len(shared) + [0] * (width - len(t)) + [1] * len(t) for t in tails]
    )
    cache, name = None, str(cache_name(decoder.network))
    if shared:
        cache = decoder.network.base_model(ids.new_tensor([shared]), use_cache=True)[name]
        cache.batch_repeat_interleave(len(prompts))

    random = torch.Generator().manual_seed(seed)
    stops = _stop_tokens(decoder)
    rows = list(range(len(prompts)))
    tokens: list[list[int]] = [[] for _ in prompts]
    replies: list[str | None] = [None] * len(prompts)
    for _ in range(max_tokens):
        output = decoder.network(
            input_ids=ids,
            attention_mask=mask,
            position_ids=(mask.cumsum(dim=1) - 1).clamp(min=0)[:, -ids.shape[1] :],
            use_cache=True,
            logits_to_keep=1,
            **{name: cache},
        )
        cache, drawn = output[name], _draw(output.logits[:, -1], temperature, random)
        for row, token in zip(rows, drawn, strict=True):
            if token in stops:
                replies[row] = decoder.tokenizer.decode(tokens[row], skip_special_tokens=True)
            tokens[row].append(token)
        going = [at for at, token in enumerate(drawn) if token not in stops]
        if not going:
            break
        if len(going) < len(rows):
            cache.batch_select_indices(torch.tensor(going))
        rows = [rows[at] for at in going]
        ids = ids.new_tensor([[drawn[at]] for at in going])
        mask = torch.cat([mask[going], torch.ones_like(ids)], dim=1)
    return replies


def _draw(logits: Any, temperature: float, random: Any) -> list[int]:
    """One of each row's `TOP_K` likeliest tokens."""
    values, tokens = (part.cpu() for part in logits.float().topk(TOP_K))
    if temperature == 0:
        return list(tokens[:, 0].tolist())
    choice = (values / temperature).softmax(dim=1).multinomial(1, generator=random)
    return list(tokens.gather(1, choice)[:, 0].tolist())


def _stop_tokens(decoder: Decoder) -> set[int]:
    configured = decoder.network.generation_config.eos_token_id
    listed = configured if isinstance(configured, list) else [configured]
    return {token for token in (*listed, decoder.tokenizer.eos_token_id) if token is not None}
