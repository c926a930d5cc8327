#!/usr/bin/env bash
# Checks the real program on a real card, against the residues of other programs. One PASS or FAIL line a check.
#
#   tests/gpu_checks.sh build/lehmer [GROUP...]
#
# The groups, all by default:
#   device     a card that does not exist is refused
#   host       the host sleeps while the card works
#   short      100 iterations at each doubling of the exponent, on each engine, with and without a shift
#   long       thousands of iterations at GIMPS's sizes, likewise
#   final      a whole test of a composite ends on the known residue
#   lengths    one exponent gives the same residue at lengths from full to half empty
#   whole      a whole test of M6972593 says prime
#   resume     a whole test finds a prime, though stopped and resumed on the other engine at another length
#   handover   a test that is stopped on one GPU engine goes on rightly on the other
#
# ENGINES (default "cufft fused") and MAX_EXPONENT narrow `short` and `long`. JOBS (default 4) checks run at once.
# Exit status: 0 all passed, 1 not, 2 bad usage.
set -uo pipefail

# shellcheck source=tests/gpu_helpers.sh
source "$(dirname "$0")/gpu_helpers.sh"
take_arguments "-x PROGRAM" "device host whole handover resume final lengths short long" "$@"
table=$here/data/ll-residues.tsv

# ---- The checks

bad_device() {
  "$program" ll 86243 -d 99 >output 2>log
  local status=$?
  ((status == 2)) || fail "exit status $status, not 2"
  [[ $(wc -l <log) == 1 && ! -s output && $(echo *) == "log output" ]] || fail "more than one line, or a file was made"
  cat log
}

host_share() {
  local engine=$1 p=$2 tenths
  start "$p" --engine "$engine"
  tenths=$(core_share 3)
  stop
  echo "$((tenths / 10)).$((tenths % 10))% of a core"
  ((tenths < 50))
}

final_residue() {
  local engine=$1 p=$2 res64=$3
  run "$p" --engine "$engine"
  expect kernel "$engine"
  expect status C
  expect res64 "$res64"
  expect error-code 00000000
}

whole_prime() {
  run "$1"
  expect status P
  expect error-code 00000000
  echo "length $(field fft-length)"
}

resumed_prime() {
  local p=$1 first_length=$2 second_length=$3
  start "$p" --engine cufft -f "$first_length"
  stop
  run "$p" --engine fused -f "$second_length"
  expect_resumed
  expect fft-length "$second_length"
  expect status P
  expect error-code 00000000
}

# The first report after the change of engine must be what an unbroken run gives.
handover() {
  local first=$1 second=$2 p=$3 report
  start "$p" --engine "$first"
  stop
  start "$p" --engine "$second"
  stop
  expect_resumed
  report=$(grep -m 1 ' res64 ' log)
  [[ $report =~ ([0-9]+)/[0-9]+\ +res64\ ([[:xdigit:]]{16}) ]] || fail "cannot read '$report'"
  residue "$second" "$p" "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}" --shift 0
}

# ---- The groups

with_and_without_shift() {
  local p=$2 shift
  for shift in 0 $((1 + SRANDOM % (p - 1))); do check_in_background residue "$@" --shift "$shift"; done
}

for group in "${groups[@]}"; do
  case $group in
    device) check bad_device ;;
    host)
      wait # A card that is shared would flatter the host.
      check host_share cufft 77232917
      for p in 6972593 77232917; do check host_share fused "$p"; done
      ;;
    short | long) for_rows "$table" "$group" with_and_without_shift ;;
    final) for engine in "${engines[@]}"; do check_in_background final_residue "$engine" 250007 EBD6416726A9319D; done ;;
    lengths)
      for engine in "${engines[@]}"; do
        for length in 160K 192K 256K 320K; do
          check_in_background residue "$engine" 3021377 20000 CE811E3772129824 --shift 1 -f "$length"
        done
      done
      ;;
    whole) check whole_prime 6972593 ;;
    resume) check_in_background resumed_prime 1257787 73728 65536 ;;
    handover) check handover cufft fused 20996011 ;;
  esac
done
summarize
