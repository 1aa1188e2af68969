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
    """Return advice that names the key of the profile to which a reason of Slurm's points."""
    for pattern, advice in REMEDIES.items():
        if re.search(pattern, reason):
            return advice
    return "see your site's guide for what a job must ask"


@dataclass(frozen=True)
class Trial:
    """A stage's job: its options, and the arguments with which sbatch can test one like it."""

    stage: str
    options: dict[str, str | bool]
    arguments: list[str]
    cluster: Cluster = None

    @classmethod
    def of(cls, stage: str, options: dict[str, str | bool], cluster: Cluster) -> "Trial":
        """Return the trial of a job that has these sbatch `options` and runs nothing."""
        return cls(stage, options, [*scheduler.flags(options), "--wrap=true"], cluster)

    def _sbatch(self, size: int, *flags: str) -> str:
        arguments = [*flags, *scheduler.on(self.cluster), f"--array=0-{size - 1}", *self.arguments]
        return scheduler.call("sbatch", *arguments, env=scheduler.environment(self.options))

    def refusal(self, size: int = 1) -> str | None:
        """Return why Slurm would not take an array of `size` tasks now, or None if it would."""
        try:
            self._sbatch(size, "--test-only")
            return None
        except Refusal as error:
            reason = str(error)
        if not (TOO_MANY.search(reason) or ACCOUNTING.search(reason)):
            # --test-only gives nodes that are down as nodes that do not exist. A job that is
            # put off tells them apart; one that is held would be taken whatever it asked for.
            name = f"trial-{uuid.uuid4().hex[:10]}"
            later = ["--parsable", "--begin=now+1hour", f"--job-name={name}", f"--comment={name}"]
            try:
                answer = self._sbatch(size, *later)
            except Refusal as error:
                reason = str(error)
            else:
                job, cluster = scheduler.queued(answer, name, self.cluster)
                scheduler.cancel([job], cluster)
                return None
        reason = re.sub(r"sbatch failed: |sbatch: (error: )?", "", reason)
        return ACCOUNTING.sub("", reason) or reason

    def explained(self, reason: str) -> str:
        """Return a message for the user with the `reason` of a refusal, and what to change."""
        advice = remedy(reason)
        if "mem" in self.options:
            without_mem = {key: value for key, value in self.options.items() if key != "mem"}
            with suppress(Refusal):
                Trial.of(self.stage, without_mem, self.cluster)._sbatch(1, "--test-only")
                advice = "it takes the job without --mem: change `mem_gb`, or set it to false"
        if ACCOUNTING.search(reason):  # with no line before it
            advice = "`sacctmgr show qos` and `sacctmgr show assoc` list the limits"
        return f"Slurm refuses the {self.stage} job: {reason.rstrip('.')}; {advice}"

    def room(self, wanted: int) -> int:
        """Return the largest array, up to `wanted`, that MaxArraySize and submit limits allow now.

        Raises `InputError`, with Slurm's reason, if even one task is refused for another cause.
        """
        taken = 0  # the largest size that Slurm is known to take
        refused = wanted + 1
        size = wanted
        while refused - taken > 1:
            reason = self.refusal(size)
            if not reason:
                taken = size
            elif size == 1 and not TOO_MANY.search(reason):
                raise InputError(self.explained(reason))
            else:
                refused = size
            size = (taken + refused) // 2
        return taken
