#!/bin/bash
# A job array of lehmer workers over one shared folder, with a card each. Submit it from that folder, or name that
# with --chdir:
#
#   sbatch --array=0-7 lehmer-slurm.sh [FLAGS FOR lehmer]
#
# Task N serves worktodo-N.txt and results-N.txt. In a folder with no such files, all tasks share worktodo.txt. A task
# that is pre-empted or nears its time limit saves and is requeued, and goes on wherever Slurm starts it next. scancel
# saves too, and ends it. LEHMER names the program, if it is not on the PATH.
#
#SBATCH --job-name=lehmer
#SBATCH --gres=gpu:1
#SBATCH --cpus-per-task=2
#SBATCH --mem=8G
#SBATCH --time=24:00:00
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append
#SBATCH --output=slurm-%A_%a.out
set -u

# The last task has the number of the whole array, so the bare number would stand for all.
task=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}
worker=(--worker "${SLURM_ARRAY_TASK_ID:-0}")
if ! compgen -G 'worktodo-[0-9]*.txt' >/dev/null && ! grep -qsi '^prpll *= *true' prime.ini; then
  if [[ -e worktodo.txt || -e prime.ini ]]; then worker=(); fi
fi
for flag; do
  if [[ $flag =~ ^--?dir(=|$) ]]; then
    echo "Name the folder with sbatch --chdir, and not with --dir." >&2
    exit 2
  fi
done

pid=
signals=0
trap 'signals=$((signals + 1)); kill -TERM "$pid" 2>/dev/null' USR1 TERM

echo "Start $((${SLURM_RESTART_COUNT:-0} + 1)) of job $task, on ${SLURMD_NODENAME:-$HOSTNAME}."
"${LEHMER:-lehmer}" "${worker[@]}" "$@" &
pid=$!
((signals == 0)) || kill -TERM "$pid"

# A signal cuts the wait short, while lehmer has yet to save.
seen=-1
while ((seen != signals)); do
  seen=$signals
  wait "$pid"
  status=$?
done

# A job that Slurm itself is cancelling or requeuing no longer counts as running.
if ((signals > 0)) && [[ $(squeue --noheader --jobs="$task" --format=%T) == RUNNING ]]; then
  echo "Requeuing job $task."
  scontrol requeue "$task"
fi
exit "$status"
