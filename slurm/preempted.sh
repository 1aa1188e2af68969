# Most sites preempt with no warning, and some cancel the job where others requeue it. Only its
# PreemptTime tells that from `scancel`. The job's own shell asks, since the work may be slow to
# die. It ignores SIGTERM first, and so do its clients: Slurm may send another.
ended() {
  trap '' TERM
  trap - EXIT
  local task=$SLURM_JOB_ID  # which, for one task of an array, names all of it
  [[ -z ${SLURM_ARRAY_JOB_ID-} ]] || task=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
  if (($1 == 143)) && [[ $(squeue -h -t all -j "$task" -O PreemptTime) == *[0-9]* ]]; then
    echo "preempted: requeueing the task, unless Slurm has done so"
    scontrol requeue "$task" || true
  fi
  exit "$1"
}
trap 'ended 143' TERM
trap 'ended $?' EXIT
