#!/usr/bin/env bash
# Checks several workers on the first card. One PASS or FAIL line a check.
#
#   tests/gpu_fleet_checks.sh build/lehmer [GROUP...]
#
# The groups, all by default:
#   mixed     two workers finish a queue of all six kinds of work, and `status` sees both on the card
#   takeover  one of two workers is killed, and the other takes its test up from the checkpoint
#   names     the card is found by UUID, by PCI address and as `all`, but not outside CUDA_VISIBLE_DEVICES
#   busy      transforms are timed on an idle card, and not beside another lehmer or another program; it needs nvcc
#
# Exit status: 0 all passed, 1 not, 2 bad usage.
set -uo pipefail

# shellcheck source=tests/gpu_helpers.sh
source "$(dirname "$0")/gpu_helpers.sh"
take_arguments "-x PROGRAM" "mixed takeover names busy" "$@"
export CUDA_DEVICE_ORDER=PCI_BUS_ID

ask_card() { nvidia-smi --query-gpu="$1" --format=csv,noheader | head -n 1; }

# Exactly one result must have all of these texts.
expect_result() {
  local found text
  found=$(<results.txt)
  for text; do found=$(grep -F -- "$text" <<<"$found"); done
  [[ -n $found && $found != *$'\n'* ]] || fail "not one result has: $*"
}

mixed() {
  local hash seat began cert=Cert=1,2,132049,-1,5000
  mkdir cpu
  head -c 16506 /dev/urandom | cat - <(printf '\1') | tee cpu/M132049.cert >M132049.cert
  echo "$cert" >cpu/worktodo.txt
  hash=$("$program" --dir cpu --engine cpu --json 2>log | grep -o '"sha3-hash":"[^"]*"') || fail "no hash from the CPU"
  printf '%s\n' PRP=1,2,756839,-1 Test=216091 Pminus1=1,2,8704219,-1,1873,567209 Factor=50804297,67,68 \
    ECM2=1,2,1277,-1,50000,100000,20 DoubleCheck=110503 "$cert" >worktodo.txt

  began=$(now_ms)
  verb=--device=0,0 launch
  until "$program" status >table && (($(grep -c " running .* at " table) >= 2)); do
    kill -0 "$pid" 2>/dev/null || fail "status never showed two jobs on the card"
    sleep 0.2
  done
  wait "$pid" || fail "exit status $?"
  echo "$(($(now_ms) - began)) ms"
  cat table
  [[ ! -s worktodo.txt && $(wc -l <results.txt) == 7 ]] || fail "there are not 7 results and no line left"
  ! grep -i '"kernel":"cpu"' results.txt || fail "the CPU did a job"
  expect_result '"PRP-3"' '"status":"P"' '"md5"'
  expect_result '"LL"' '"status":"P"' :216091,
  expect_result '"LL"' '"status":"P"' :110503,
  expect_result '"Cert"' "$hash"
  expect_result '"P-1"' '"516506589275762160398201"'
  expect_result '"TF"' '"180620316395899877719"'
  expect_result '"ECM"' '"status":"NF"' '"curves":20'
  for seat in 0 1; do
    grep "^\[$seat\] .*, on the " log | grep -v confirm | cut -c 1-110 | grep . || fail "worker $seat did nothing"
  done
  "$program" verify proof/756839-*.proof >log 2>&1 || fail "the proof is not valid"
}

takeover() {
  local status
  echo Test=216091 >worktodo.txt
  verb=--device=0,0 launch -c 20000
  until [[ -e ll-216091.ckpt ]]; do
    kill -0 "$pid" 2>/dev/null || fail "it never saved"
    sleep 0.02
  done
  kill -KILL "$(cut -d ' ' -f 4 ll-216091.lease)"
  wait "$pid"
  status=$?
  ((status == 1)) || fail "exit status $status, though a worker was lost"
  expect_resumed
  expect_result '"status":"P"'
  grep -o 'resumed at iteration [0-9]*' log
}

names() {
  local name uuid
  uuid=$(ask_card uuid)
  for name in "$uuid" "$(ask_card pci.bus_id)" all; do
    run 216091 --iterations 100 -d "$name" -info
    grep -q "$uuid" log || fail "-d $name is not the first card"
  done
  ! CUDA_VISIBLE_DEVICES='' "$program" 127 -d "$uuid" >log 2>&1 || fail "it took a card that is not visible"
  cat log
}

# Whether a first test of a size times its transforms.
is_timed() {
  local folder
  folder=$(mktemp -d -p .)
  "$program" ll 6972593 --iterations 1000 --dir "$folder" >trial.log 2>&1 || fail "$(cat trial.log)"
  compgen -G "$folder/* fft.txt" >/dev/null && return
  grep -q 'has other work' trial.log || fail "nothing was timed, and no reason given"
  return 1
}

busy() {
  cat >stranger.cu <<'END'
#include <cstdio>
__global__ void spin() { for (const auto start = clock64(); clock64() - start < 20000000;) {} }
int main() {
  for (spin<<<1, 32>>>(); cudaDeviceSynchronize() == cudaSuccess; spin<<<1, 32>>>()) std::fputs("spins\n", stderr);
}
END
  nvcc -arch=native -o stranger stranger.cu >nvcc.log 2>&1 &
  local compiler=$!
  is_timed || fail "an idle card passed for a busy one"

  start 216091 -polite 1
  ! is_timed || fail "another lehmer went unnoticed"
  stop

  wait "$compiler" || fail "$(cat nvcc.log)"
  ./stranger 2>log &
  pid=$!
  trap 'kill -KILL "$pid" 2>/dev/null' EXIT
  await spins
  ! is_timed || fail "another program went unnoticed"
}

for group in "${groups[@]}"; do check "$group"; done
summarize
