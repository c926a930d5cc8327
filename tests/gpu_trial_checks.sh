#!/usr/bin/env bash
# Checks trial factoring on a real card. One PASS or FAIL line a check.
#
#   tests/gpu_trial_checks.sh build/lehmer build/bench/trial MFAKTC [GROUP...]
#
# MFAKTC is its program, with its mfaktc.ini beside it; only `handover` and `speed` use it. The groups, all by default:
#   factors    every reference factor is found by each kernel that covers it
#   segments   the same for some, in whole segments and with the deepest sieve
#   levels     one job from the smallest factors to 2^68 passes every check, and finds a known factor
#   faults     a fault injected at each site fails a checksum once, and the factor is still found
#   sanitizer  compute-sanitizer sees no bad access and no race in any kernel
#   kernels    the speed of each kernel
#   fp64       the FP64 probe selects double81 on an A100, H100 or H200
#   whole      all of M136279841 from 2^73 to 2^74, stopped once on the way, while the host sleeps
#   handover   each program goes on from the other's checkpoint, and the factor is found
#   speed      beside mfaktc, for 10 seconds or more in each of seven cases
#
# Exit status: 0 all passed, 1 not, 2 bad usage.
set -uo pipefail

verb=tf
# shellcheck source=tests/gpu_helpers.sh
source "$(dirname "$0")/gpu_helpers.sh"
take_arguments "-x PROGRAM -x TRIAL_BENCH -n MFAKTC" "factors segments levels faults sanitizer kernels fp64 whole handover speed" "$@"
bench=${paths[1]} mfaktc=${paths[2]}
table=$here/data/tf-factors.tsv
readonly TWO_SEGMENTS=1048576

factors() {
  "$bench" factors 200000 "$table" >log 2>&1 || fail "exit status $?"
  paste -s -d , log
}

segments() {
  awk 'NR % 15 == 0' "$table" >some
  "$bench" factors "$TWO_SEGMENTS" some >log 2>&1 || fail "exit status $?"
  paste -s -d , log
}

levels() {
  run 332197241 1 68
  expect_factor 2657577929
  expect_no_fault
}

repairs_fault() {
  run_with_fault "$1" 332197241 1 68
  expect_factor 2657577929
  grep -q '"errors":{"checksum":1}' json || fail "expected exactly one checksum error"
}

sanitizer() {
  local tool rows
  grep -E '	(17661587824220070169|1260453963885315231637513)$' "$table" >two
  for tool in memcheck racecheck; do
    if [[ $tool == memcheck ]]; then rows=$TWO_SEGMENTS; else rows=20000; fi
    compute-sanitizer --tool "$tool" --error-exitcode 1 "$bench" factors "$rows" two >log 2>&1 || fail "$tool"
    grep -q 'double95 found 1 of 1' log || fail "$tool did not run the kernels"
  done
}

kernels() {
  "$bench" rates 150 136279841 64 76 90 94 >log 2>&1 || fail "exit status $?"
  printf '\n%s' "$(cat log)"
}

fp64() {
  run 50804297 67 68
  if nvidia-smi --query-gpu=name --format=csv,noheader | head -n 1 | grep -qwE 'A100|H100|H200'; then
    expect kernel double81
  fi
  field kernel
}

whole() {
  local share
  launch 136279841 73 74
  await 'GHz-d/day'
  sleep 1
  share=$(($(core_share 3) / 10))
  stop
  ((share <= 10)) || fail "the host used $share% of a core"
  run 136279841 73 74
  expect_resumed
  expect_no_fault
  expect status NF
  [[ -z $(field error-code) ]] || fail "a check failed before the stop"
  expect rangecomplete true
  echo "$(field kernel), $share% of a core,$(grep -o ' [0-9]* GHz-d/day' log | tail -n 1)"
}

handover() {
  local file=M50804297_67-68_4620.ckp
  sed 's/^Checkpoints=.*/Checkpoints=1/; s/^PrintMode=.*/PrintMode=0/' "${mfaktc%/*}/mfaktc.ini" >mfaktc.ini
  echo 'Factor=50804297,67,68' >worktodo.txt
  launch 50804297 67 68 -x 500
  await 'GHz-d/day'
  stop
  [[ -f $file ]] || fail "it left no $file"
  : >log
  stdbuf -oL "$mfaktc" >log 2>&1 &
  pid=$!
  await ' % *|\|[0-9]% *|'
  kill -INT "$pid"
  wait "$pid"
  grep -qi 'found a valid checkpoint' log || fail "mfaktc did not take the checkpoint"
  run 50804297 67 68
  grep -q "Resuming from $file" log || fail "mfaktc's checkpoint was not used"
  expect_factor 180620316395899877719
}

speed() { compare trial_compare.py "$mfaktc"; }

for group in "${groups[@]}"; do
  if [[ $group == faults ]]; then
    for site in input output parameters table import export skip repeat; do
      check_in_background repairs_fault "$((RANDOM % 900)):$site"
    done
    wait
  else
    check "$group"
  fi
done
summarize
