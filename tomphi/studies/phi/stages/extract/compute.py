"""A forward pass over each text, kept as R, S and each response's mean state."""

import h5py
import numpy as np

from tomphi.models.catalog import check_length
from tomphi.models.decoder import Decoder
from tomphi.models.hidden import States, hidden_states, states_and_means
from tomphi.models.loading import load_model
from tomphi.runs.manifest import Run, Shard
from tomphi.runs.protocol import Resources
from tomphi.runs.shardfile import record_caution
from tomphi.settings.models import SHUFFLED_WORDS
from tomphi.studies.phi.baselines import shuffle_words
from tomphi.studies.phi.sources.attended.attention import MODES, Stimulus
from tomphi.studies.phi.sources.attended.stored import StatesWriter
from tomphi.studies.phi.stages.extract.plan import ExtractTask
from tomphi.studies.phi.stages.grid import Texts


def _extract_stimulus(
    decoder: Decoder, tokens: list[list[int]], layers: list[int], out: h5py.Group, threads: int
) -> None:
    ((_, states),) = hidden_states(decoder, tokens[:1], layers)
    stimuli = [[Stimulus(at_layer, mode) for mode in MODES] for at_layer in states]

    def scores(row: States) -> np.ndarray:
        """(layers, tokens, width) to the scores of both modes, side by side."""
        pairs = zip(row, stimuli, strict=True)
        return np.array([np.hstack([one.scores(at) for one in both]) for at, both in pairs])

    lengths = np.array([1 + len(response) for response in tokens[1:]])
    count = 1 + len(tokens[0])
    writer = StatesWriter(layers, states, lengths)
    for text, both, means in states_and_means(decoder, tokens[1:], layers, threads, scores):
        writer.add(text, both[..., :count], both[..., count:], means)
    writer.save(out)


def extract(run: Run, shard: Shard[ExtractTask], out: h5py.File, resources: Resources) -> None:
    model = run.manifest.models[shard.tasks[0]["model"]]
    decoder = load_model(model, head=False, device=resources.device)
    out.attrs["device"] = str(decoder.device)
    record_caution(out, decoder.caution)
    for task in shard.tasks:
        stored: Texts = run.input(task["texts"])
        texts = [stored["stimulus"], *stored["responses"]]
        if model.baseline == SHUFFLED_WORDS:
            texts[1:] = [shuffle_words(text, model.baseline_seed) for text in texts[1:]]
        tokens = [decoder.tokens(text) for text in texts]
        for text, own in zip(texts, tokens, strict=True):
            check_length(model, 1 + len(own), f"the text that begins {text[:40]!r}")
        group = out.create_group(task["key"])
        _extract_stimulus(decoder, tokens, task["layers"], group, resources.threads)
        if (offsets := decoder.offsets(texts[0])) is not None:
            group.create_dataset("offsets", data=[(0, 0), *offsets], fletcher32=True)
