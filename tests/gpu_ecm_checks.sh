#!/usr/bin/env bash
# Checks ECM on a real card. One PASS or FAIL line a check.
#
#   tests/gpu_ecm_checks.sh build/lehmer build/bench/ecm_plans GMP_ECM [GROUP...]
#
# GMP_ECM is that program, built with its GPU code. The groups, all by default:
#   reference  stage 1 gives the reference values, and every reference factor is found
#   peer       whole batches equal GMP-ECM's, for numbers of many sizes, and it resumes our save file to a factor
#   plans      full batches, which get the largest tiles and blocks, are right in every likely shape
#   recovery   a stop changes no value, and the host sleeps
#   faults     a fault injected at each site of the limb kernel is detected and repaired
#   both       stage 2 on the host's cores, over several batches
#   large      on 2^1000289-1, a factor in each stage, and stage 1's value from GMP-ECM; a prime cofactor is refused
#   sanitizer  compute-sanitizer sees no bad access and no race in the kernels
#   speed      beside GMP-ECM, on six numbers
#
# Exit status: 0 all passed, 1 not, 2 bad usage.
set -uo pipefail

verb=ecm
# shellcheck source=tests/gpu_helpers.sh
source "$(dirname "$0")/gpu_helpers.sh"
take_arguments "-x PROGRAM -x ECM_PLANS -x GMP_ECM" "reference peer plans recovery faults both large sanitizer speed" "$@"
bench=${paths[1]} gmp_ecm=${paths[2]}

# The sigma and the x of each line of a save file.
curves_in() { sed -E 's/.* SIGMA=([0-9]+);.* X=0x([0-9a-f]+);.*/\1\t\2/' "$1"; }

residues() {
  run 2^293-1 --b1 1000 --b2 0 --sigma 1000 --curves 11 --save ours
  (($(curves_in ours | grep -cxFf "$here/data/ecm-residues.tsv") == 8)) || fail "its values differ"
  field kernel
}

factor() {
  run "$1" --sigma "$2" --b1 "$3" --b2 "$4"
  expect stage "$5"
  expect_factor "$6"
}

same_as_peer() {
  local curves=$2
  run "$1" --b1 500 --b2 0 --sigma 4294000000 --curves "$curves" --save ours
  expect_no_fault
  echo "$1" | "$gmp_ecm" -gpu -gpucurves "$curves" -sigma 3:4294000000 -save theirs 500 0 >log 2>&1
  (($(wc -l <ours) == curves)) || fail "it saved $(wc -l <ours) curves"
  cmp <(curves_in ours | sort) <(curves_in theirs | sort) || fail "the values differ"
}

resumed_by_peer() {
  run 2^349-1 --b1 587 --b2 0 --sigma 10 --curves 8 --save ours
  "$gmp_ecm" -resume ours 587 29383 >log 2>&1
  grep -q 'found in step 2: 1779973928671' log || fail "GMP-ECM missed the factor"
}

plans() {
  "$bench" 0 10000000 M1217 M1277 M2267 640 1300 2267 >log 2>&1 || fail "exit status $?"
  echo "$(grep -c 'curves/s' log) plans"
}

recovery() {
  local share words=(2^1277-1 --b1 220000 --b2 0 --sigma 77 --curves 4000)
  launch "${words[@]}" --save stopped
  await 'curves/s'
  share=$(($(core_share 1) / 10))
  stop
  run "${words[@]}" --save stopped
  expect_resumed
  expect_no_fault
  run 2^1277-1 --b1 220000 --b2 0 --sigma 4070 --curves 7 --save whole
  tail -n 7 stopped | cmp - whole || fail "the values differ"
  ((share <= 25)) || fail "the host used $share% of a core"
  echo "$share% of a core"
}

# A general number has a table, and a second batch has an import.
repairs_fault() {
  run_with_fault "$1" '(2^521-1)*(2^607-1)' --b1 500 --b2 0 --curves 70000
  expect status NF
}

both() {
  run 2^2267-1 --b1 1000 --b2 5000 --curves 10000
  expect_no_fault
  expect status NF
  expect curves 10000
  grep -o '[0-9]* at once' log || fail "there was only one batch"
}

# GMP-ECM's value is from `ecm -A '-2147482634/1073741824' -x0 2 -save FILE 300 0`. That is the curve of sigma 3:1014,
# named so that it uses its arithmetic for Mersenne numbers.
large() {
  run 2^1000289-1 --engine "$1" --b1 300 --b2 20000 --sigma 1013 --curves 3 --save ours
  expect stage 2
  expect sigma 1014
  expect_factor 5592999909977
  expect_no_fault
  [[ $(curves_in ours | grep ^1014 | cut -f 2 | sha256sum) == 97523fc674f47d669dfc55716aae8412* ]] ||
    fail "its stage 1 value differs"
  run 2^1000289-1 --engine "$1" --b1 300 --b2 20000 --sigma 3616
  expect stage 1
  expect_factor 5592999909977
  echo "length $(field fft-length)"
}

prime_cofactor() {
  "$program" ecm '(2^130439-1)/260879' --b1 1000 >log 2>&1
  (($? == 2)) || fail "it was not refused"
  grep -q 'probably prime' log || fail "it was refused for another reason"
}

sanitizer() {
  compute-sanitizer --tool "$1" --error-exitcode 1 "$bench" 0 40 M499 300 >log 2>&1 || fail "exit status $?"
}

speed() { compare ecm_compare.py "$gmp_ecm"; }

for group in "${groups[@]}"; do
  case $group in
    reference)
      check_in_background residues
      while read -ra row; do check_in_background factor "${row[@]}"; done < <(grep -v '^#' "$here/data/ecm-factors.tsv")
      ;;
    peer)
      check_in_background resumed_by_peer
      for number in '(2^499-1)/20959' 2^1277-1 2^2267-1 '(3^317+406)*(5^214+408)' '(2^3217-1)*(2^1279-1)' '(2^9689-1)*(2^521-1)'; do
        check_in_background same_as_peer "$number" 1024
      done
      wait
      check_in_background same_as_peer 2^1277-1 16896
      check_in_background same_as_peer 2^2267-1 8448
      ;;
    faults)
      for site in input output parameters table import export skip repeat; do
        check_in_background repairs_fault "$((RANDOM % 700)):$site"
      done
      ;;
    large) for engine in fused cufft; do check_in_background large "$engine"; done && check_in_background prime_cofactor ;;
    sanitizer) for tool in memcheck racecheck; do check_in_background sanitizer "$tool"; done ;;
    plans | recovery | both | speed) check "$group" ;;
  esac
  wait
done
summarize
