"""Run a study on a Slurm cluster. `tomphi.cluster.api` is the way in from Python."""
