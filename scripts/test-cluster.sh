#!/usr/bin/env bash
# A one-node Slurm on loopback with four fake GPUs, for tests. Needs root and Debian's slurmctld, slurmd and munge.
#     scripts/test-cluster.sh start DIR && . DIR/env     ...     scripts/test-cluster.sh stop DIR
set -euo pipefail
[ $# -eq 2 ] || { echo "usage: $0 start|stop DIR" >&2; exit 2; }
dir=$(realpath -m "$2")
PATH=$PATH:/usr/sbin
export SLURM_CONF=$dir/slurm.conf

# Both are held at once, or they could be the same.
free_ports() {
    python3 -c 'import socket; both = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
print(*(one.getsockname()[1] for one in both))'
}

configure() {
    local host controller_port node_port
    read -r controller_port node_port < <(free_ports)
    host=$(hostname -s)
    mkdir -p "$dir"/{state,spool,bin}
    (umask 077 && head -c 128 /dev/urandom >"$dir/munge.key")
    for gpu in 0 1 2 3; do [ -e "$dir/gpu$gpu" ] || mknod "$dir/gpu$gpu" c 1 3; done
    echo "Name=gpu Type=fake File=$dir/gpu[0-1]" >"$dir/gres.conf"
    echo "Name=gpu Type=fake-8gb File=$dir/gpu[2-3]" >>"$dir/gres.conf"
    echo "CgroupPlugin=cgroup/v1" >"$dir/cgroup.conf"
    cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$controller_port
SlurmdPort=$node_port
SlurmUser=root
AuthInfo=socket=$dir/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.own-pid
SlurmdPidFile=$dir/slurmd.own-pid
JobCompType=jobcomp/filetxt
JobCompLoc=$dir/jobs.txt
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=500
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
KillWait=2
ReturnToService=2
GresTypes=gpu
NodeName=$host NodeAddr=127.0.0.1 CPUs=8 RealMemory=64000 Gres=gpu:fake:2,gpu:fake-8gb:2
PartitionName=cpu Nodes=ALL Default=YES State=UP
PartitionName=gpu Nodes=ALL State=UP
CONF
    # Snakemake's job step drops SLURM_CONF before it calls srun.
    printf '#!/bin/sh\nSLURM_CONF=%q exec %q "$@"\n' "$SLURM_CONF" "$(command -v srun)" >"$dir/bin/srun"
    chmod +x "$dir/bin/srun"
    printf 'export SLURM_CONF=%q PATH=%q:$PATH\n' "$SLURM_CONF" "$dir/bin" >"$dir/env"
}

daemon() {
    setsid "$@" >"$dir/$1.log" 2>&1 </dev/null &
    echo $! >"$dir/$1.pid"
}

start() {
    configure
    daemon munged --foreground --force --key-file="$dir/munge.key" --socket="$dir/munge.sock" \
        --pid-file="$dir/munged.own-pid" --seed-file="$dir/munge.seed"
    for _ in $(seq 50); do [ -S "$dir/munge.sock" ] || sleep 0.1; done
    daemon slurmctld -D
    daemon slurmd -D
    for _ in $(seq 60); do
        [ "$(sinfo --noheader --partition=gpu --format=%t 2>/dev/null)" = idle ] && return
        sleep 0.5
    done
    tail "$dir"/*.log >&2
    stop
    exit 1
}

stop() {
    timeout 5 scancel --user=root 2>/dev/null || true
    for name in slurmd slurmctld munged; do
        [ -f "$dir/$name.pid" ] || continue
        pid=$(<"$dir/$name.pid")
        if grep -qsF "$dir" "/proc/$pid/environ"; then  # the id may have passed to another process
            kill "$pid"
            for _ in $(seq 50); do grep -qsF "$dir" "/proc/$pid/environ" && sleep 0.1; done
        fi
        rm "$dir/$name.pid"
    done
}

case $1 in
start | stop) "$1" ;;
*) echo "usage: $0 start|stop DIR" >&2 && exit 2 ;;
esac
