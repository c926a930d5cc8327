#!/usr/bin/env bash
# Checks on a real card that faults are repaired, that a test moves between lehmer and CUDALucas, and what safety costs.
#
#   tests/gpu_recovery_checks.sh build/lehmer SAMPLES CUDALUCAS [GROUP...]
#
# SAMPLES is a folder with the checkpoints c132049 and c400009 that CUDALucas wrote, and CUDALUCAS is that program.
# The groups, all by default:
#   cost       the default read-backs and saves take under 1% of the card, and with the audits under 5% of a core
#   samples    both checkpoints resume
#   back       CUDALucas resumes one of ours
#   roundoff   a length that is forced past its limit gives way to a longer one, on each engine
#   faults     an injected fault is repaired in each mode
#
# WAVEFRONT (default 77232917) is the exponent of `cost` and of the strong modes. JOBS (default 4) checks run at once.
# Exit status: 0 all passed, 1 not, 2 bad usage.
set -uo pipefail

# shellcheck source=tests/gpu_helpers.sh
source "$(dirname "$0")/gpu_helpers.sh"
take_arguments "-x PROGRAM -d SAMPLES -x CUDALUCAS" "cost samples back roundoff faults" "$@"
samples=${paths[1]} cudalucas=${paths[2]}
wavefront=${WAVEFRONT:-77232917}

# Each is about 0.45 bits a word past the limit of its engine.
readonly OVERFULL_FUSED=79350013 OVERFULL_CUFFT=78400019 OVERFULL_LENGTH=4194304

# ---- The checks

# Saves hundreds of times as often as by default, to make their cost show. By default a read-back comes at most every
# 20 s, and few are saved; each is charged here as a save. Audits add 2% of a core, and the closing one under 1%.
cost() {
  local p=$1 every=4000 saves=10 plain_us wall cpu
  run "$p" --iterations $((every * saves))
  plain_us=$(field us-per-iteration)
  start "$p" -c "$every" -x "$every"
  await " $((2 * every))/"
  wall=$(now_ms) cpu=$(cpu_ms)
  await " $(((2 + saves) * every))/"
  wall=$(($(now_ms) - wall)) cpu=$(($(cpu_ms) - cpu))
  stop
  [[ -s ll-$p.ckpt.2 && -s t$p ]] || fail "it did not save"
  awk "BEGIN {
    card = $wall / $saves - $every * $plain_us / 1000; host = $cpu / $saves
    printf \"a save takes %.0f ms of the card and %.0f ms of a core: at most %.2f%% and %.2f%%\", card, host, card / 200, host / 200
    exit !(card / 200 < 1 && host / 200 < 2)
  }"
}

sample_prime() {
  cp "$samples/c132049" .
  run 132049
  expect_said 'resumed at iteration 87452'
  expect status P
  expect error-code 00000000
}

# The first report must be what an unbroken run gives.
sample_composite() {
  cp "$samples/c400009" .
  start 400009 --residues-every 36000
  stop
  expect_said 'resumed at iteration 35105'
  [[ $(<log) =~ \ 36000/[0-9]+\ +res64\ ([[:xdigit:]]{16}) ]] || fail "iteration 36000 was not reported"
  run 400009 --iterations 36000
  expect res64 "${BASH_REMATCH[1]}"
}

# The final shift, half of the first, shows that CUDALucas did not start over.
back_to_cudalucas() {
  start 150001 --shift 1234 --residues-every 10000
  stop
  [[ -s c150001 ]] || fail "there is no c150001"
  timeout "$PATIENCE" "$cudalucas" -polite 0 150001 >log 2>&1 </dev/null
  grep -q 'M( 150001 )C, 0x8f60db157c9ac626, offset = 617,' results.txt || fail "its result is '$(cat results.txt)'"
}

# Runs a trial as it should go, and again with the flags that follow. The second must repair what they cause.
repaired_trial() {
  local p=$1 iterations=$2 res64
  shift 2
  run "$p" --iterations "$iterations"
  res64=$(field res64)
  run "$p" --iterations "$iterations" "$@"
  expect res64 "$res64"
}

overfull_length() {
  repaired_trial "$2" 5000 --engine "$1" -f "$OVERFULL_LENGTH"
  expect_said 'round-off was'
  (($(field fft-length) > OVERFULL_LENGTH)) || fail "the length is still $(field fft-length)"
  echo "error code $(field error-code), length $(field fft-length)"
}

strong_mode() {
  repaired_trial "$wavefront" 3000 "$1" --inject-fault 2000
  expect error-code 00100000
}

default_mode() {
  run 44497 --inject-fault 40000
  expect status P
  expect error-code 00100000
}

# ---- The groups

for group in "${groups[@]}"; do
  case $group in
    cost)
      wait # It needs the card to itself.
      check cost "$wavefront"
      ;;
    samples) for name in sample_prime sample_composite; do check_in_background "$name"; done ;;
    back) check_in_background back_to_cudalucas ;;
    roundoff)
      check_in_background overfull_length fused "$OVERFULL_FUSED"
      check_in_background overfull_length cufft "$OVERFULL_CUFFT"
      ;;
    faults)
      for mode in --checked --double-check; do check_in_background strong_mode "$mode"; done
      check_in_background default_mode
      ;;
  esac
done
summarize
