"""How far a run has come, by its files and the scheduler together."""

import os
import re
import shlex
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from tomphi.cluster import clusters, dry_run, ledger, scheduler
from tomphi.cluster.ledger import Attempt
from tomphi.cluster.site import AGGREGATE
from tomphi.errors import RunError
from tomphi.runs import sources, versions
from tomphi.runs.manifest import Run
from tomphi.runs.status import RECEIPT, Status, changed_results, ranges, status

TAIL_BYTES = 16384
TAIL_LINES = 8
LISTING_WIDTH = 200
# What submitit and srun say of themselves would push the cause out of a log's tail.
CHATTER = re.compile(
    r"(?m)^(submitit (INFO|WARNING|ERROR) |srun: (got|forcing|Job step aborted)).*"
    r"|^Traceback .*\n(  .*\n)*?  File .*/submitit/.*\n(  .*\n)*"
)
PATIENCE_S = 5  # `status` is worth having without the scheduler


@dataclass(frozen=True)
class Progress:
    run: Run
    files: Status
    attempts: list[Attempt]
    unreachable: str | None = None  # why the scheduler's view is lacking

    @property
    def live(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.live]

    @property
    def finished(self) -> bool:
        reported = (self.run.folder / "report.html").exists()
        whole = self.files.results in ("current", "changed")
        return not self.files.missing and whole and reported

    @property
    def stuck(self) -> list[str]:
        """A sentence for each stage that asks for more than Slurm will ever give it."""
        waiting = {one.stage: one.reason for one in self.live if one.hopeless}
        return [
            f"Slurm will never start the {stage} job: {reason}; {dry_run.remedy(reason)}, "
            "then cancel, plan and submit again"
            for stage, reason in waiting.items()
        ]

    def unfinished(self, stage: str) -> dict[int, Attempt | None]:
        """Each unfinished shard of a stage, with the task that holds it, or held it last."""
        attempts = [attempt for attempt in self.attempts if attempt.stage == stage]
        if stage == AGGREGATE:
            return {} if self.finished else {0: attempts[-1] if attempts else None}
        latest = {shard: attempt for attempt in attempts for shard in attempt.shards}
        shards = self.run.manifest.stage(stage).shards
        return {index: latest.get(shards[index].id) for index in self.files.missing.get(stage, [])}


def progress(run: Run, strict: bool = True) -> Progress:
    """Ask the scheduler once, then the files: a task that ends in between is not taken for lost.

    Unless `strict`, a scheduler that is absent or silent is noted and done without.
    """
    attempts, unreachable = [], None
    if run.manifest and ledger.batch_names(run):
        try:
            attempts = clusters.attempts(run, scheduler.TIMEOUT_S if strict else PATIENCE_S)
        except RunError as error:
            if strict:
                raise
            unreachable = str(error) if scheduler.installed() else "Slurm is not installed here"
            attempts = ledger.attempts(run, [])
    return Progress(run, status(run), attempts, unreachable)


def tail(log: Path, lines: int = TAIL_LINES) -> list[str]:
    try:
        with log.open("rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - TAIL_BYTES))
            text = file.read(TAIL_BYTES).decode(errors="replace")
    except OSError:
        return []
    printable = re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "", CHATTER.sub("", text))
    return [line for line in printable.splitlines() if line.strip()][-lines:]


def job_names(attempts: list[Attempt]) -> str:
    jobs = sorted({(attempt.cluster or "", attempt.job) for attempt in attempts})
    return " ".join(f"{job} (on {cluster})" if cluster else str(job) for cluster, job in jobs)


def _listing(indices: list[int]) -> str:
    text = ranges(indices)
    if len(text) > LISTING_WIDTH:
        return f"{text[:LISTING_WIDTH].rpartition(',')[0]},... ({len(indices):,} in all)"
    return text


def _condition(attempt: Attempt | None, file: str, sure: bool) -> str:
    if attempt and attempt.live:
        waits = attempt.state == "PENDING" and attempt.reason != "None"
        return f"pending ({attempt.reason})" if waits else attempt.state.lower()
    if file != "missing":
        return f"{file} file"
    if attempt is None or attempt.state == "COMPLETED":
        return "missing"
    return "failed" if sure else "started"


def _failure(name: str, attempt: Attempt) -> list[str]:
    heading = f"  {name}: job {attempt.job}_{attempt.task} {attempt.state}"
    if attempt.log is None:
        return [f"{heading}, with no log"]
    return [f"{heading}, log {attempt.log}", *(f"    | {line}" for line in tail(attempt.log))]


def _describe_stage(found: Progress, stage: str, logs: int) -> list[str]:
    states = found.files.shards[stage]
    groups = defaultdict(list)
    failures: dict[tuple[int, int], tuple[Attempt, list[int]]] = {}
    for index, attempt in found.unfinished(stage).items():
        groups[_condition(attempt, states[index], not found.unreachable)].append(index)
        if attempt and not attempt.live and attempt.state != "COMPLETED":
            failures.setdefault((attempt.job, attempt.task), (attempt, []))[1].append(index)
    lines = [f"{stage}: {states.count('done')} of {len(states)} shards done"]
    lines += [f"  {condition}: {_listing(indices)}" for condition, indices in groups.items()]
    for attempt, indices in list(failures.values())[:logs]:
        lines += _failure(f"{stage} {_listing(indices)}", attempt)
    if len(failures) > logs:
        lines.append(
            f"  {len(failures) - logs} more failed tasks; --logs {len(failures)} shows all"
        )
    return lines


def describe(found: Progress, logs: int = 3) -> str:
    """The state of every shard, with the end of the log of `logs` failed tasks a stage."""
    lines = [line for stage in found.files.shards for line in _describe_stage(found, stage, logs)]
    lines += [f"results: {found.files.results}", *versions.outdated(found.run)]
    lines += sources.compare(found.run).lines()
    if found.files.results == "damaged":
        changed = ", ".join(changed_results(found.run) or [RECEIPT])
        lines.append(f"  deleted or changed: {changed}; `tomphi aggregate` writes them again")
    last = found.unfinished(AGGREGATE).get(0)
    if last and last.live:
        lines.append(f"  {AGGREGATE}: {_condition(last, 'missing', True)}")
    elif last and last.state != "COMPLETED" and not found.files.missing:
        lines += _failure(AGGREGATE, last)
    if found.unreachable and found.attempts:
        lines.append(f"The state of jobs is unknown: {found.unreachable}")
    if found.finished:
        lines.append(f"Report: {found.run.folder / 'report.html'}")
    elif found.live:
        lines += [*found.stuck, f"Jobs in the queue: {job_names(found.live)}"]
    elif found.attempts and not found.unreachable:
        lines.append(f"To send what is missing: tomphi submit {shlex.quote(str(found.run.folder))}")
    return "\n".join(lines)
