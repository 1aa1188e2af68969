"""Ask Slurm whether it would take a job, before any is queued."""

import re
import uuid
from contextlib import suppress
from dataclasses import dataclass

from tomphi.cluster import scheduler
from tomphi.cluster.scheduler import Cluster, Refusal
from tomphi.errors import InputError

# Slurm ends every refusal by its accounting with one message, after a line with the reason.
ACCOUNTING = re.compile(r";? *[^;]*Job violates accounting/QOS policy \(.*?\)")
TOO_MANY = re.compile(r"job array specification|Max\w*Submit|GrpSubmit")
REMEDIES = {
    r"Wall|[Tt]ime ?[Ll]imit": "lower `time_min`",
    r"GRES|gres|GPU|gpu": "change `gpus` or `gpu_type`",
    r"Mem|mem": "change `mem_gb`",
    r"Cpu|CPU": "change `cpus`",
    r"[Aa]ccount(?!ing)": "check `account`",
    r"[Ii]nvalid qos|QOSNotAllowed": "check `qos`",
    r"invalid partition|[Nn]o partition": "check `partition`",
    r"node configuration": "check `partition`, `cpus`, `mem_gb` and `gpus`",
    r"PartitionConfig": "hold `time_min`, `cpus`, `mem_gb` and `gpus` to the partition's limits",
    r"cluster": "check `cluster`",
}


def remedy(reason: str) -> str:
    """Which key of the profile a reason of Slurm's points to."""
    found = (advice for sign, advice in REMEDIES.items() if re.search(sign, reason))
    return next(found, "see your site's guide for what a job must ask")


@dataclass(frozen=True)
class Trial:
    """A stage's job: its options, and the arguments with which sbatch can test one like it."""

    stage: str
    options: dict[str, str | bool]
    arguments: list[str]
    cluster: Cluster = None

    @classmethod
    def of(cls, stage: str, options: dict[str, str | bool], cluster: Cluster) -> "Trial":
        return cls(stage, options, [*scheduler.flags(options), "--wrap=true"], cluster)

    def _sbatch(self, size: int, *flags: str) -> str:
        return scheduler.call(
            *("sbatch", *flags, *scheduler.on(self.cluster), f"--array=0-{size - 1}"),
            *self.arguments,
            env=scheduler.environment(self.options),
        )

    def refusal(self, size: int = 1) -> str | None:
        """Why Slurm would not take an array of this size now."""
        try:
            self._sbatch(size, "--test-only")
            return None
        except Refusal as error:
            said = str(error)
        if not (TOO_MANY.search(said) or ACCOUNTING.search(said)):
            # --test-only gives nodes that are down as nodes that do not exist. A job that is
            # put off tells them apart; one that is held would be taken whatever it asked for.
            name = f"trial-{uuid.uuid4().hex[:10]}"
            later = ["--parsable", "--begin=now+1hour", f"--job-name={name}", f"--comment={name}"]
            try:
                answer = self._sbatch(size, *later)
            except Refusal as error:
                said = str(error)
            else:
                job, cluster = scheduler.queued(answer, name, self.cluster)
                scheduler.cancel([job], cluster)
                return None
        said = re.sub(r"sbatch failed: |sbatch: (error: )?", "", said)
        return ACCOUNTING.sub("", said) or said

    def explained(self, reason: str) -> str:
        advice = remedy(reason)
        if "mem" in self.options:
            without = {key: value for key, value in self.options.items() if key != "mem"}
            with suppress(Refusal):
                Trial.of(self.stage, without, self.cluster)._sbatch(1, "--test-only")
                advice = "it takes the job without --mem: change `mem_gb`, or set it to false"
        if ACCOUNTING.search(reason):  # with no line before it
            advice = "`sacctmgr show qos` and `sacctmgr show assoc` list the limits"
        return f"Slurm refuses the {self.stage} job: {reason.rstrip('.')}; {advice}"

    def room(self, wanted: int) -> int:
        """The largest array, up to `wanted`, that MaxArraySize and the submit limits allow now.

        Raises `InputError`, with Slurm's reason, if even one task is refused for another cause.
        """
        low, high, size = 0, wanted + 1, wanted
        while high - low > 1:
            reason = self.refusal(size)
            if reason and size == 1 and not TOO_MANY.search(reason):
                raise InputError(self.explained(reason))
            low, high = (low, size) if reason else (size, high)
            size = (low + high) // 2
        return low
