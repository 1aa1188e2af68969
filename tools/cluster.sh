#!/bin/bash
# A private two-node Slurm cluster for tests. It needs root, or sudo with no password.
#
#   cluster.sh up DIR    start it
#   cluster.sh down DIR  cancel its jobs and stop it
#
# With DIR/bin first on PATH, sbatch and the other clients talk to it, and DIR/log/calls lists them.
# All of it lives in DIR and in a network namespace with loopback only, like an offline node.
# Each node claims 32 cores and two fake GPUs. Jobs run as the user who started it.
# A job in partition `urgent` preempts the others: `test` requeues its jobs, `doomed` cancels them,
# and `warned` gives them a grace time first. `whole` refuses --mem, and `brief` allows 5 minutes.
# MAX_ARRAY_SIZE (11) sets Slurm's MaxArraySize. WITH_DB=1 adds accounting, so that sacct and limits
# work, and a second cluster, `other`.
set -euo pipefail
if (($# != 2)); then sed -n '2,12s/^# \?//p' "$0" >&2; exit 2; fi
if ((EUID != 0)); then exec sudo -n --preserve-env=MAX_ARRAY_SIZE,WITH_DB "$0" "$@"; fi
verb=$1
mkdir -p "$2"
D=$(realpath "$2")
export SLURM_CONF=$D/test/slurm.conf PATH=/usr/bin:/usr/sbin:/bin:/sbin

inside() { nsenter --net="$D/netns" "$@"; }
start() {
  local name=$1; shift
  nsenter --net="$D/netns" setsid "$@" </dev/null >"$D/log/$name.out" 2>&1 &
  echo $! >"$D/pid/$name"
}
await() {
  for _ in $(seq 300); do "$@" >/dev/null 2>&1 && return; sleep 0.2; done
  echo "timed out: $*; see $D/log" >&2
  return 1
}
idle() { [ "$(inside sinfo -h -o %t | sort -u)" = idle ]; }
empty() { [ -z "$(inside squeue -h)" ]; }
listening() { inside ss -Hltn "sport = :$1" | grep -q .; }
gone() { ! ps -o stat= -p "$1" | grep -qv Z; }

# Configure and start the cluster NAME, whose ports begin at PORT.
start_cluster() {
  local name=$1 port=$2 host; host=$(hostname -s)
  local -x SLURM_CONF=$D/$name/slurm.conf
  mkdir -p "$D/$name"/{state,spool}
  echo "Name=gpu File=$D/dev/gpu[0-1] Flags=nvidia_gpu_env" >"$D/$name/gres.conf"
  if [[ $(slurmd -V) > "slurm-wlm 24" ]]; then echo CgroupPlugin=disabled >"$D/$name/cgroup.conf"; fi
  cat >"$D/$name/job_submit.lua" <<'LUA'
function slurm_job_submit(job)
  if job.partition == "whole" and job.min_mem_per_node then
    slurm.log_user("nodes are given whole here: do not ask for memory")
    return slurm.ERROR
  end
  return slurm.SUCCESS
end
function slurm_job_modify() return slurm.SUCCESS end
LUA
  cat >"$SLURM_CONF" <<CONF
ClusterName=$name
SlurmctldPort=$port
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$D/munge/socket,cred_expire=5
StateSaveLocation=$D/$name/state
SlurmdSpoolDir=$D/$name/spool/%n
SlurmctldPidFile=$D/$name/slurmctld.pid
SlurmdPidFile=$D/$name/%n.pid
JobSubmitPlugins=lua
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core,CR_LLN
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
KillWait=5
ReturnToService=2
MaxArraySize=${MAX_ARRAY_SIZE:-11}
MaxJobCount=30000
GresTypes=gpu
NodeName=DEFAULT CPUs=32 RealMemory=64000 Gres=gpu:2
NodeName=${name}1 NodeHostname=$host NodeAddr=127.0.0.1 Port=$((port + 10))
NodeName=${name}2 NodeHostname=$host NodeAddr=127.0.0.1 Port=$((port + 11))
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
PartitionName=test Nodes=ALL Default=YES State=UP
PartitionName=urgent Nodes=ALL PriorityTier=2 State=UP
PartitionName=doomed Nodes=ALL PreemptMode=CANCEL State=UP
PartitionName=warned Nodes=ALL GraceTime=15 State=UP
PartitionName=whole Nodes=ALL State=UP
PartitionName=brief Nodes=ALL MaxTime=5 State=UP
CONF
  [ -z "${WITH_DB:-}" ] || cat >>"$SLURM_CONF" <<CONF
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePass=$D/munge/socket
AccountingStorageEnforce=limits,qos
AccountingStorageTRES=gres/gpu
CONF
  start "slurmctld-$name" slurmctld -D
  await listening "$port"
  for node in 1 2; do start "slurmd-$name$node" slurmd -D -N "$name$node"; done
  await idle
  if [[ -n ${WITH_DB:-} && -n ${SUDO_USER:-} ]]; then
    inside sacctmgr -iQ add account lab cluster="$name"
    inside sacctmgr -iQ add user "$SUDO_USER" account=lab cluster="$name"
  fi
}

# Only root may enter the namespace; inside it, a client is the user's again.
write_clients() {
  local enter="/usr/bin/nsenter --net='$D/netns'"
  if [ -n "${SUDO_USER:-}" ]; then
    enter="/usr/bin/sudo -nE $enter /usr/bin/setpriv --reuid=\$(/usr/bin/id -u) \
      --regid=\$(/usr/bin/id -g) --init-groups /usr/bin/env PATH=\"\$PATH\" USER=$SUDO_USER"
  fi
  install -m 666 /dev/null "$D/log/calls"
  for client in sacct sacctmgr sbatch scancel scontrol sinfo squeue; do
    install /dev/stdin "$D/bin/$client" <<CLIENT
#!/bin/sh
echo "$client \$*" >>"$D/log/calls"
case \$SLURM_CONF in "$D"/*) ;; *) export SLURM_CONF="$SLURM_CONF" ;; esac # a job has its own
exec $enter /usr/bin/$client "\$@"
CLIENT
  done
}

start_accounting() {
  [ -d "$D/db" ] || mariadb-install-db --no-defaults --user=root --datadir="$D/db" \
    --skip-test-db >"$D/log/db-init.out" 2>&1
  start mariadbd mariadbd --no-defaults --user=root --datadir="$D/db" --socket="$D/db.sock" \
    --skip-networking
  await mariadb-admin --no-defaults --socket="$D/db.sock" ping
  install -m 600 /dev/stdin "$D/test/slurmdbd.conf" <<CONF
AuthType=auth/munge
AuthInfo=socket=$D/munge/socket
DbdHost=localhost
DbdAddr=127.0.0.1
SlurmUser=root
PidFile=$D/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=localhost
StorageUser=root
CONF
  start slurmdbd env MYSQL_UNIX_PORT="$D/db.sock" slurmdbd -D
  await listening 6819
}

case $verb in
up)
  mkdir -p "$D"/{test,log,pid,munge,dev,bin}
  touch "$D/netns"
  unshare --net="$D/netns" ip link set lo up
  inside ip addr add 127.0.0.2/8 dev lo # without a second address, getaddrinfo resolves nothing
  for i in 0 1; do [ -e "$D/dev/gpu$i" ] || mknod "$D/dev/gpu$i" c 1 3; done
  write_clients
  [ -f "$D/munge/key" ] || mungekey -c -k "$D/munge/key"
  start munged munged -F --force --socket="$D/munge/socket" --key-file="$D/munge/key" \
    --pid-file="$D/munge/pid" --seed-file="$D/munge/seed" --origin=127.0.0.1
  await test -S "$D/munge/socket"
  [ -z "${WITH_DB:-}" ] || start_accounting
  start_cluster test 6817
  [ -z "${WITH_DB:-}" ] || start_cluster other 6917
  ;;
down)
  for SLURM_CONF in "$D"/*/slurm.conf; do
    inside scancel --user="${SUDO_USER:-root}" && await empty || true
  done
  for file in "$D"/pid/{slurmd-*,slurmctld-*,slurmdbd,mariadbd,munged}; do
    [ -f "$file" ] || continue
    pid=$(cat "$file")
    kill "$pid" 2>/dev/null || true
    await gone "$pid"
    rm "$file"
  done
  umount "$D/netns"
  chown -R "${SUDO_USER:-root}" "$D"
  ;;
*) echo "unknown command: $verb" >&2; exit 2 ;;
esac
