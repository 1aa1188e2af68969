"""Stand-ins for Slurm's clients: every job is accepted, none runs, and the queue is empty."""

import os

SBATCH = """\
case "$*" in *--test-only*) exit 0;; esac
echo "$*" >> "$0.calls"
job=$(wc -l < "$0.calls")
case "$*" in *--parsable*) echo "$job";; *) echo "Submitted batch job $job";; esac"""


def path_with_stand_ins(folder):
    """A PATH that finds them first."""
    folder.mkdir()
    for name in ("sbatch", "squeue", "scontrol", "scancel", "sacct", "sacctmgr", "sinfo", "srun"):
        (folder / name).write_text(f"#!/bin/sh\n{SBATCH if name == 'sbatch' else ''}\n")
        (folder / name).chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"
