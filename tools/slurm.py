"""The private cluster of cluster.sh, from Python."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SCRIPT = Path(__file__).with_name("cluster.sh")


@contextmanager
def private_cluster(max_array_size: int, accounting: bool = False) -> Iterator[Path]:
    """The folder of a running cluster, whose clients are in its bin/."""
    with tempfile.TemporaryDirectory(prefix="slurm-") as folder:
        os.chmod(folder, 0o755)  # munge wants a folder that all may enter
        settings = {"MAX_ARRAY_SIZE": str(max_array_size), "WITH_DB": "1" * accounting}
        try:
            subprocess.run([SCRIPT, "up", folder], env=os.environ | settings, check=True)
            yield Path(folder)
        finally:
            subprocess.run([SCRIPT, "down", folder], check=True)
