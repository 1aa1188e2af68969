"""Names of 0b66371 that no page and no `__all__` offered, and that an alias cannot bring back."""

GONE = {
    "cli lists the commands in one table, by heading": {
        f"cli.{module}": "COMMANDS"
        for module in ("cluster", "corpus", "examples", "mindreading", "runs", "series", "shards")
    },
    "a `Trial` asks sbatch for room, on the cluster that the job goes to": {
        "cluster.scheduler": "room"
    },
    "a stage declares itself, and plans its tasks from a `Draft`": {
        "runs.mindreading": "STAGES",
        "runs.mindreading.completing": "Probe.key tasks",
        "runs.mindreading.scoring": "tasks",
        "runs.phi.costs": "extraction",
        "runs.phi.grid": "METHOD method_of",
    },
    "each column is declared once, with its type and its measure": {
        "runs.phi.columns": "WHOLE REAL",
        "runs.phi.results": "COUNTS",
        "runs.phi.samples": "Sample.augmented_tokens Sample.joined_tokens",
    },
    "shuffles are streamed into a file with a checksum": {
        "runs.phi.gather": "Layer.shuffled",
        "runs.phi.results": "creating",
    },
}
OTHER_ARGUMENTS = {
    "a sender is told which cluster its job goes to": {
        "cluster.chain": "Sender.trial Sender.send",
        "cluster.jobs": "SubmititSender.trial SubmititSender.send",
        "cluster.sbatch": "ScriptSender.trial ScriptSender.send",
    },
    "a key holds its stage's version; a default would name shards that are outdated": {
        "runs.mindreading.scoring": "Passage.key",
        "runs.phi.grid": "states_key series_at",
    },
    "a stage's steps take typed settings, and merge into a draft folder": {
        "runs.mindreading": "arrange",
        "runs.mindreading.completing": "probes compare merge",
        "runs.mindreading.results": "merge",
        "runs.mindreading.scoring": "passages merge",
        "runs.packing": "arrange",
        "runs.phi.columns": "blank",
        "runs.phi.costs": "draw_seconds sample_bytes",
        "runs.phi.gather": "Layer Gatherer",
        "runs.phi.merge": "merge",
        "runs.phi.states": "StoredAttention.pool",
    },
    "tomphi builds it, from more than before; its attributes are read as they were": {
        "mindreading.analysis": "Results",
        "report.mindreading": "Results",
        "runs.phi.samples": "Sample",
        "stats.results": "Results",
    },
    "it was a protocol, which nothing could call": {"runs.pipeline": "Pipeline"},
}
# The same call gives the same kind of result, under another annotation.
RETYPED = {
    "tomphi.cluster.site:locked": "AbstractContextManager[None]",
    "tomphi.models.hidden:hidden_states": "Iterator[tuple[int, Any]]",
    "tomphi.runs.finish:require_results": "Results",
    "tomphi.runs.packing:pack": "list[Shard[~AnyTask]]",
    "tomphi.runs.status:results_state": "Literal[none, stale, damaged, outdated, partial, current]",
}


def listed(table):
    groups = (pair for modules in table.values() for pair in modules.items())
    return {f"tomphi.{module}:{name}" for module, names in groups for name in names.split()}
