#!/usr/bin/env bash
# Checks P-1 on a real card, and times it. One PASS or FAIL line a check.
#
#   tests/gpu_pm1_checks.sh build/lehmer [GROUP...]
#
# The groups, all by default, with their times on an H100:
#   small   both engines find a factor through a fault in each stage, and through a stop and a change of memory (15 s)
#   speed   the cost of each stage at B1 = 1M and B2 = 30M on M136279841, in Lucas-Lehmer iterations (5 minutes)
#   rows    three factors at GIMPS's sizes are found at their least bounds, and the longest job is timed (3 minutes)
#
# `speed` and `rows` share one queue, so that each closing GCD but the last runs beside the next job. With
# MADE_UP=build/bench/made_up_pm1, `speed` skips three quarters of its stage 1, which saves 2 minutes.
# Exit status: 0 all passed, 1 not, 2 bad usage.
set -uo pipefail

verb=pm1
# shellcheck source=tests/gpu_helpers.sh
source "$(dirname "$0")/gpu_helpers.sh"
take_arguments "-x PROGRAM" "small speed rows" "$@"

# Exponent, least B1, least B2 and factor, from the tests of Mlucas and gpuowl.
readonly SMALL_ROW="8704219 1873 567209 516506589275762160398201"
readonly ROWS=(
  "99744641 685631 17324689 793679103343370030161156147391"
  "86509537 1087 4310609 10322690298728249166887"
  "86001449 9109 255127 64262023024984019615711"
)
# Exponent, B1, B2, and the number of primes between them.
readonly TIMED="136279841 1000000 30000000 1779361"
readonly TIMED_ROW="99744641 685631 17324689 1055331"

# ---- Small checks

read -r small_p small_b1 small_b2 small_factor <<<"$SMALL_ROW"
small_job=("$small_p" --b1 "$small_b1" --b2 "$small_b2")

finish_small_job() {
  run "${small_job[@]}" "$@"
  expect_factor "$small_factor"
}

fault() {
  finish_small_job --engine "$1" --inject-fault "$2"
  grep -q 'fault was caught' log || fail "the fault was not caught"
}

resume() {
  echo "Stage2MemoryMiB=200" >CUDALucas.ini
  launch "${small_job[@]}" --engine cufft -c 5000
  await 'stage 2 .* res64 '
  stop
  grep -o 'keeps .* MiB' log | tr '\n' ' '
  rm CUDALucas.ini
  finish_small_job --engine fused
  expect_resumed
  expect_no_fault
  echo "and then $(grep -o 'keeps .* MiB' log)"
}

# ---- The queue

queue=$work/queue
mkdir "$queue"

enqueue() { echo "Pminus1=1,2,$1,-1,$2,$3" >>"$queue/worktodo.txt"; }

# Each line of its log begins with the time in milliseconds.
run_queue() {
  local line
  timeout --foreground $((2 * PATIENCE)) "$program" --dir "$queue" 2>&1 |
    while IFS= read -r line; do echo "$((${EPOCHREALTIME/[.,]/} / 1000)) $line"; done >>"$queue/log"
}

time_of() { grep -m 1 -- "$1" "$queue/log" | cut -d ' ' -f 1; }

result_of() {
  cp "$queue/log" log
  grep "\"exponent\":$1," "$queue/results.txt" >json || fail "there is no result"
  expect b1 "$2"
  expect b2 "$3"
  [[ -z $(field errors) ]] || fail "it had faults: $(cat json)"
}

row() {
  result_of "$1" "$2" "$3"
  expect_factor "$4"
  echo "$((($(time_of "M$1 has") - $(time_of "P-1 of M$1")) / 1000)) s"
}

# Long enough for the card to settle at its power limit, as it has in the jobs.
iteration() {
  verb=ll run "$1" --iterations 100000
  field us-per-iteration | tee "$work/iteration-$1"
}

speed() {
  local p=$1 b1=$2 b2=$3 primes=$4 bits skipped
  result_of "$p" "$b1" "$b2"
  bits=$(grep -m 1 "M$p stage 1 100" log | grep -o '/[0-9]\+' | head -n 1 | tr -d /)
  skipped=$(grep -m 1 "P-1 of M$p" log | grep -o 'resumed at iteration [0-9]*' | tr -dc 0-9)
  grep -m 1 -B 1 "Stage 2 of M$p" log | grep -o 'Stage 2 steps.*'
  echo "       round-off at most $(grep "M$p stage" log | grep -o 'round-off [0-9.]*' | sort | tail -n 1 | cut -d ' ' -f 2)"
  awk -v ll="$(cat "$work/iteration-$p")" -v bits=$((bits - skipped)) -v primes="$primes" \
    -v first="$(time_of "P-1 of M$p")" -v second="$(time_of "M$p stage 1 100")" \
    -v gcd="$(time_of "M$p stage 2 100")" -v end="$(time_of "no factor of M$p\|M$p has")" 'BEGIN {
    bit = 1000 * (second - first) / bits / ll
    prime = 1000 * (gcd - second) / primes / ll
    printf "       stage 1: %.1f s for %d bits, %.3f iterations a bit\n", (second - first) / 1000, bits, bit
    printf "       stage 2: %.1f s, %.3f iterations a prime\n", (gcd - second) / 1000, prime
    printf "       in all: %.1f s, and %.1f s more for the closing GCD\n", (gcd - first) / 1000, (end - gcd) / 1000
    exit !(ll > 0 && bits > 0 && bit <= 1.05 && prime <= 0.9)
  }'
}

# Calls a command with the fields of each of the other arguments.
for_each() {
  local command=$1 job fields
  shift
  for job in "$@"; do
    read -ra fields <<<"$job"
    "$command" "${fields[@]}"
  done
}
check_iteration() { check iteration "$1"; }
check_speed() { check speed "$@"; }
check_row() { check row "$@"; }

# ---- The groups

jobs=()
timed=()
rows=()
for group in "${groups[@]}"; do
  case $group in
    small)
      check_in_background fault fused 1000
      check_in_background fault fused 30000
      check_in_background fault cufft 5000
      wait
      check resume
      ;;
    speed)
      jobs+=("$TIMED")
      timed+=("$TIMED")
      read -r p b1 b2 _ <<<"$TIMED"
      [[ -z ${MADE_UP:-} ]] || "$MADE_UP" "$queue" "$p" "$b1" "$b2"
      ;;
    rows)
      jobs+=("${ROWS[@]}")
      timed+=("$TIMED_ROW")
      rows=("${ROWS[@]}")
      ;;
  esac
done

if ((${#jobs[@]} > 0)); then
  for_each enqueue "${jobs[@]}"
  : >"$queue/log"
  run_queue &
  # The iterations are timed during the last GCD, on a card that is as warm as it was for the jobs.
  while kill -0 $! 2>/dev/null && ! grep -q "The result of M${jobs[-1]%% *}" "$queue/log"; do sleep 0.1; done
  for_each check_iteration "${timed[@]}"
  wait
  for_each check_speed "${timed[@]}"
  for_each check_row "${rows[@]}"
fi
summarize
