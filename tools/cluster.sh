#!/bin/bash
# A private one-node Slurm cluster for tests. It needs root.
#
#   cluster.sh up DIR    start it; WITH_DB=1 adds accounting, so that sacct and limits work
#   cluster.sh down DIR  cancel its jobs and stop it
#
# With DIR/bin first on PATH, sbatch and the other clients talk to it, and DIR/log/calls lists them.
# All of it lives in DIR and in a network namespace with loopback only, like an offline node.
# The node claims 32 cores and two fake GPUs, and a job in partition `urgent` preempts the others.
# MAX_ARRAY_SIZE (11) sets Slurm's MaxArraySize.
set -euo pipefail
if (($# != 2)); then sed -n '2,9s/^# \?//p' "$0" >&2; exit 2; fi
verb=$1
mkdir -p "$2"
D=$(realpath "$2")
export SLURM_CONF=$D/slurm.conf PATH=/usr/bin:/usr/sbin:/bin:/sbin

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
idle() { [ "$(inside sinfo -h -o %t)" = idle ]; }
empty() { [ -z "$(inside squeue -h)" ]; }
listening() { inside ss -Hltn "sport = :$1" | grep -q .; }
gone() { ! ps -o stat= -p "$1" | grep -qv Z; }

configure() {
  local host; host=$(hostname -s)
  for i in 0 1; do [ -e "$D/dev/gpu$i" ] || mknod "$D/dev/gpu$i" c 1 3; done
  echo "Name=gpu File=$D/dev/gpu[0-1] Flags=nvidia_gpu_env" >"$D/gres.conf"
  cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$D/munge/socket,cred_expire=5
StateSaveLocation=$D/state
SlurmdSpoolDir=$D/spool
SlurmctldPidFile=$D/slurmctld.pid
SlurmdPidFile=$D/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
KillWait=5
ReturnToService=2
MaxArraySize=${MAX_ARRAY_SIZE:-11}
MaxJobCount=30000
GresTypes=gpu
NodeName=$host NodeAddr=127.0.0.1 CPUs=32 RealMemory=64000 Gres=gpu:2
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
PartitionName=test Nodes=ALL Default=YES State=UP
PartitionName=urgent Nodes=ALL PriorityTier=2 State=UP
CONF
  for client in sacct sacctmgr sbatch scancel scontrol sinfo squeue; do
    install /dev/stdin "$D/bin/$client" <<CLIENT
#!/bin/sh
echo "$client \$*" >>"$D/log/calls"
SLURM_CONF="$SLURM_CONF" exec /usr/bin/nsenter --net="$D/netns" /usr/bin/$client "\$@"
CLIENT
  done
}

start_accounting() {
  [ -d "$D/db" ] || mariadb-install-db --no-defaults --user=root --datadir="$D/db" \
    --skip-test-db >"$D/log/db-init.out" 2>&1
  start mariadbd mariadbd --no-defaults --user=root --datadir="$D/db" --socket="$D/db.sock" \
    --skip-networking
  await mariadb-admin --no-defaults --socket="$D/db.sock" ping
  install -m 600 /dev/stdin "$D/slurmdbd.conf" <<CONF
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
  cat >>"$SLURM_CONF" <<CONF
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePass=$D/munge/socket
AccountingStorageEnforce=limits,qos
CONF
  start slurmdbd env MYSQL_UNIX_PORT="$D/db.sock" slurmdbd -D
  await listening 6819
}

case $verb in
up)
  mkdir -p "$D"/{state,spool,log,pid,munge,dev,bin}
  touch "$D/netns"
  unshare --net="$D/netns" ip link set lo up
  inside ip addr add 127.0.0.2/8 dev lo # without a second address, getaddrinfo resolves nothing
  configure
  [ -f "$D/munge/key" ] || mungekey -c -k "$D/munge/key"
  start munged munged -F --socket="$D/munge/socket" --key-file="$D/munge/key" \
    --pid-file="$D/munge/pid" --seed-file="$D/munge/seed" --origin=127.0.0.1
  await test -S "$D/munge/socket"
  [ -z "${WITH_DB:-}" ] || start_accounting
  start slurmctld slurmctld -D
  await listening 6817
  start slurmd slurmd -D
  await idle
  ;;
down)
  if listening 6817; then
    inside scancel --user=root || true
    await empty || true
  fi
  for name in slurmd slurmctld slurmdbd mariadbd munged; do
    [ -f "$D/pid/$name" ] || continue
    pid=$(cat "$D/pid/$name")
    kill "$pid" 2>/dev/null || true
    await gone "$pid"
    rm "$D/pid/$name"
  done
  umount "$D/netns"
  ;;
*) echo "unknown command: $verb" >&2; exit 2 ;;
esac
