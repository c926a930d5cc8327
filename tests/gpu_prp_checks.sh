#!/usr/bin/env bash
# Checks PRP tests and their proofs on a real card, and times them. One PASS or FAIL line a check.
#
#   tests/gpu_prp_checks.sh build/lehmer build/bench/made_up_test PRPLL [GROUP...]
#
# The groups, all by default:
#   proof      the power-4 proof of M1000003 is PRPLL's, byte for byte, though the test is stopped on the way
#   make-up    writes 17 GB of made-up residues to TMPDIR, for `building`
#   prime      M3021377 is a probable prime, and PRPLL verifies its proof
#   final      whole tests with proofs, cofactors and injected faults end rightly on each engine
#   short      100 iterations at each doubling of the exponent, on each engine
#   long       thousands of iterations at GIMPS's sizes, likewise
#   cost       what the checks and the proof's residues add, at most, to an iteration of M136279841
#   building   the time and the memory for a power-10 proof of M136279841
#
# ENGINES (default "cufft fused") and MAX_EXPONENT narrow `short` and `long`. JOBS (default 4) checks run at once.
# WAVEFRONT is another exponent for `cost`, `make-up` and `building`.
# Exit status: 0 all passed, 1 not, 2 bad usage.
set -uo pipefail

verb=prp
# shellcheck source=tests/gpu_helpers.sh
source "$(dirname "$0")/gpu_helpers.sh"
take_arguments "-x PROGRAM -x MADE_UP_TEST -n PRPLL" "proof make-up prime final short long cost building" "$@"
made_up_test=${paths[1]} prpll=${paths[2]}
table=$here/data/prp-residues.tsv

readonly WAVEFRONT=${WAVEFRONT:-136279841}

same_proof_as_prpll() {
  local -r sha256=3ba3ca5eba4f25d9ad6236985213080c9cc6e94edd04b65760a710bb01fac0b3
  launch 1000003 --proof-power 4
  await 'The proof will have power 4'
  sleep 1
  stop
  run 1000003
  expect_resumed
  expect res64 C79C31708D02313A
  expect error-code 00000000
  expect_no_fault
  sha256sum --check --quiet <<<"$sha256 proof-local/1000003-4.proof" || fail "the proof differs"
  verb=verify run proof-local/1000003-4.proof
  expect valid true
}

probable_prime() {
  run "$1"
  expect status P
  expect_no_fault
  timeout "$PATIENCE" "$prpll" -verify proof-local/*.proof >log 2>&1
  grep -q "proof '.*' verified" log || fail "PRPLL does not verify the proof"
  echo "PRPLL verifies" proof-local/*.proof
}

# Further arguments go to the program.
whole_test() {
  local engine=$1 p=$2 status=$3 res64=$4
  run "$p" --engine "$engine" "${@:5}"
  expect kernel "$engine"
  expect status "$status"
  expect res64 "$res64"
}

with_proof() {
  whole_test "$@"
  expect_no_fault
  verb=verify run proof-local/*.proof --engine cpu
  expect valid true
}

repaired() {
  whole_test "$@"
  expect gerbicz 1
}

# When the first residue past that iteration was stored, in microseconds.
stored_after() {
  find ./*.residues -name '[0-9]*' -printf '%f %T@\n' | sort -n |
    awk -v after="$1" '$1 > after && !done++ { printf "%.0f", $2 * 1e6 }'
}

# A stretch's residue is stored right after its check, so two dates span a stretch with all that goes with it. Here a
# stretch is as long as from one residue to the next. By default checks are rarer, so this bounds their cost.
# The first stretch takes the card to its power limit, and Lucas-Lehmer follows the second at once, for as long.
cost() {
  local -r stretch=$(((WAVEFRONT + 1023) / 1024))
  launch "$WAVEFRONT" --proof-power 10 -x "$stretch"
  await 'will have power\|no proof'
  expect_said 'will have power 10'
  await " $((2 * stretch))/"
  stop
  expect_no_fault
  verb=ll run "$WAVEFRONT" --iterations "$stretch"
  echo -n "$stretch iterations: "
  awk -v time=$(($(stored_after "$stretch") - $(stored_after 0))) -v n="$stretch" -v ll="$(field us-per-iteration)" '
    BEGIN {
      printf "PRP %.2f us, LL %.2f us, %+.2f%%\n", time / n, ll, 100 * (time / n / ll - 1)
      exit !(time > 0 && time / n <= 1.015 * ll)
    }'
}

# Leaves the residues on the disk alone, as after a test that took hours.
make_up() {
  local file
  "$made_up_test" "$work/made-up" "$WAVEFRONT" 10 || return
  for file in "$work"/made-up/*.residues/*; do dd if="$file" iflag=nocache count=0 status=none; done
}

building() {
  local began built process kibibytes=0
  began=$(now_ms)
  launch "$WAVEFRONT" --dir "$work/made-up"
  await ' proof 100.00%'
  built=$(now_ms)
  await 'failed its verification'
  for process in $(processes); do
    kibibytes=$((kibibytes + $(awk '/^Vm(HWM|RSS)/ && $2 > most { most = $2 } END { print most + 0 }' "$process/status")))
  done
  echo "built in $((built - began)) ms, verified by $(($(now_ms) - began)) ms, $((kibibytes / 1024)) MiB at the peak"
  (($(now_ms) - began < 120000 && kibibytes > 0 && kibibytes * 1024 < 4000000000))
}

for group in "${groups[@]}"; do
  case $group in
    proof) check same_proof_as_prpll ;;
    make-up) check_in_background make_up ;;
    prime) check_in_background probable_prime 3021377 ;;
    final)
      for engine in "${engines[@]}"; do
        check_in_background with_proof "$engine" 130439 P 553AE8AB0A62D1C4 --known-factors 260879 --proof-power 6
        check_in_background repaired "$engine" 100003 C 1CF45E9503C71FD6 --inject-fault 99998
      done
      ;;
    short | long) for_rows "$table" "$group" check_in_background residue ;;
    cost | building)
      wait
      check "$group"
      ;;
  esac
done
summarize
