#!/usr/bin/env bash
# Runs the batch script under a real Slurm, with workers on the CPU engine. One PASS or FAIL line a check.
#
#   sudo tests/slurm_checks.sh build/lehmer
#
# It needs Debian's slurmctld, slurmd, slurm-client and munge. It starts them with a configuration of its own, for three
# nodes, in namespaces that have only loopback and end with it. So it never meets a Slurm that the machine may have.
#
# Exit status: 0 all passed, 1 not, 2 bad usage.
set -uo pipefail

if [[ ! -x ${1:-} ]] || ((EUID != 0)); then
  echo "usage, as root: $0 PROGRAM" >&2
  exit 2
fi
(($$ == 1)) || exec unshare --net --pid --fork --kill-child --mount-proc "$0" "$@"
program=$(realpath "$1")
# shellcheck source=tests/gpu_helpers.sh
source "$(dirname "$0")/gpu_helpers.sh"
export LEHMER=$program SLURM_CONF=$work/slurm.conf

start_slurm() {
  # Slurm finds no address at all while the only one is 127.0.0.1.
  ip link set lo up && ip address add 127.0.0.2/8 dev lo || exit
  chmod 755 "$work"
  cat >"$SLURM_CONF" <<END
ClusterName=check
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$work/munge.socket,cred_expire=10
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool-%n
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName=n[0-2] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[17000-17002] CPUs=2 RealMemory=16000
PartitionName=usual Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2
END
  mungekey --keyfile="$work/munge.key"
  munged --force --socket="$work/munge.socket" --key-file="$work/munge.key" --pid-file="$work/munge.pid" \
    --log-file="$work/munge.log" --seed-file="$work/munge.seed" || exit
  slurmctld -D >"$work/slurmctld.log" 2>&1 &
  for node in n0 n1 n2; do slurmd -D -N "$node" >"$work/$node.log" 2>&1 & done
  disown -a
  eventually has_idle_nodes
}

eventually() {
  local deadline=$((SECONDS + PATIENCE / 2))
  until "$@" 2>/dev/null; do
    ((SECONDS < deadline)) || fail "waited in vain for: $* $(tail -n 5 "$work"/*.log slurm-*.out 2>&1)"
    sleep 0.2
  done
}

has_idle_nodes() { [[ $(sinfo --noheader --partition=usual --states=idle --format=%D) == 3 ]]; }
is_drained() { [[ -z $(squeue --noheader) ]]; }
node_of() { squeue --noheader --jobs="$1" --format=%N; }
submit() { sbatch --parsable --gres=none "$1" "$here/../src/package/lehmer-slurm.sh" --engine cpu; }

# The exponents of all results must be these, each once.
expect_results() {
  local found
  found=$(cat results*.txt | grep -o '"exponent":[0-9]*' | cut -d : -f 2 | sort -n | xargs)
  [[ $found == "$*" ]] || fail "the results are for '$found', not '$*'"
  [[ -z $(cat worktodo*.txt) ]] || fail "work is left"
}

# Task 0 gets the signal of its time limit, and task 1 is pre-empted. Neither may go back to its node.
requeued() {
  local job nodes task
  printf 'Test=%s\n' 110503 521 >worktodo-0.txt
  printf 'PRP=1,2,%s,-1\n' 132049 607 >worktodo-1.txt
  job=$(submit --array=0-1) || fail "sbatch failed"
  eventually test -e ll-110503.status -a -e prp-132049.status
  nodes=("$(node_of "${job}_0")" "$(node_of "${job}_1")")
  scontrol update NodeName="${nodes[0]}" State=DRAIN Reason=check
  scancel --batch --signal=USR1 "${job}_0"
  sbatch --quiet --wait --partition=urgent --nodelist="${nodes[1]}" --exclusive --output=/dev/null \
    --wrap="scontrol update NodeName=${nodes[1]} State=DRAIN Reason=check"
  eventually is_drained
  scontrol update NodeName="${nodes[0]},${nodes[1]}" State=RESUME
  for task in 0 1; do
    cp "slurm-${job}_$task.out" log
    expect_resumed
    grep '^Start 2 ' log | grep -qv "on ${nodes[task]}" || fail "task $task did not go on on another node"
    [[ $(grep -c '"status":"P"' "results-$task.txt") == 2 ]] || fail "task $task missed a prime"
    printf '%s; ' "task $task $(grep -o 'resumed at iteration [0-9]*' log)"
  done
  expect_results 521 607 110503 132049
}

shared_file() {
  local primes=(2203 2281 3217 4253 4423 9689 9941 11213 19937 21701 23209)
  printf 'Test=%s\n' "${primes[@]}" >worktodo.txt
  submit --array=0-2 >/dev/null || fail "sbatch failed"
  eventually is_drained
  expect_results "${primes[@]}"
}

cancelled() {
  local job
  echo Test=1257787 >worktodo-0.txt
  job=$(submit --array=0) || fail "sbatch failed"
  eventually test -e ll-1257787.status
  scancel "$job"
  eventually is_drained
  [[ -e ll-1257787.ckpt ]] || fail "it did not save"
  ! grep -q Requeuing slurm-*.out || fail "it asked to be requeued"
}

start_slurm
slurmctld -V
for group in requeued shared_file cancelled; do check "$group"; done
summarize
