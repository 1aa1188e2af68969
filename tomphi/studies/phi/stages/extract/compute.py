"""Load a shard's model, and hand each stimulus's texts to the study's source."""

import h5py

from tomphi.models.catalog import check_length
from tomphi.models.loading import load_model
from tomphi.runs.manifest import Run, Shard
from tomphi.runs.protocol import Resources
from tomphi.runs.shardfile import record_caution
from tomphi.settings.models import SHUFFLED_WORDS
from tomphi.studies.phi import sources
from tomphi.studies.phi.baselines import shuffle_words
from tomphi.studies.phi.stages.extract.plan import ExtractTask
from tomphi.studies.phi.stored_inputs import Texts


def extract(run: Run, shard: Shard[ExtractTask], out: h5py.File, resources: Resources) -> None:
    """Write a group into `out` for each of the shard's tasks, under the task's key."""
    model = run.manifest.models[shard.tasks[0]["model"]]
    decoder = load_model(model, head=False, device=resources.device)
    out.attrs["device"] = str(decoder.device)
    record_caution(out, decoder.caution)
    for task in shard.tasks:
        stored: Texts = run.input(task["texts"])
        responses = stored["responses"]
        if model.baseline == SHUFFLED_WORDS:
            responses = [shuffle_words(text, model.baseline_seed) for text in responses]
        texts = [stored["stimulus"], *responses]
        for text in texts:
            tokens = 1 + len(decoder.tokens(text))
            check_length(model, tokens, f"the text that begins {text[:40]!r}")
        source = sources.named(task.get("source", sources.ATTENDED))
        group = out.create_group(task["key"])
        source.extract(decoder, texts, task["layers"], group, resources.threads)
