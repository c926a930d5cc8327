# shellcheck shell=bash disable=SC2154
# What the checks of a real card share. The script that sources this sets $verb, unless that is `ll`, and $program,
# which `take_arguments` does for it.

# The longest that any run of the program may take, in seconds.
readonly PATIENCE=600

read -ra engines <<<"${ENGINES:-cufft fused}"

here=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
touch "$work/verdicts"

# ---- The script's arguments

refuse() {
  echo "$*" >&2
  exit 2
}

# take_arguments "-x PROGRAM -d FOLDER" "GROUP..." "$@": each path must pass the `test` before its name. Sets $paths,
# $program to the first of them, and $groups to those that follow the paths, or else to all.
take_arguments() {
  local usage="usage: $0 ${1//-? /} [GROUP...]" all=$2 wanted i group
  read -ra wanted <<<"$1"
  shift 2
  paths=()
  for ((i = 0; i < ${#wanted[@]}; i += 2)); do
    test "${wanted[i]}" "${1:-}" || refuse "$usage"
    paths+=("$(realpath -m "$1")")
    shift
  done
  program=${paths[0]}
  read -ra groups <<<"${*:-$all}"
  for group in "${groups[@]}"; do [[ " $all " == *" $group "* ]] || refuse "there is no group '$group'"; done
}

# ---- Running the program. Each check is a subshell in a folder of its own, and ends at its first `fail`.

fail() {
  echo "$*"
  [[ ! -s log ]] || tail -n 4 log | sed 's/^/       /'
  exit 1
}

# Runs to the end, with JSON in ./json and the rest in ./log.
run() { timeout --foreground "$PATIENCE" "$program" "${verb:-ll}" "$@" --json >json 2>log || fail "exit status $?"; }

field() { grep -o "\"$1\":[^,}]*" json | head -n 1 | cut -d : -f 2 | tr -d '"'; }

expect() {
  local actual
  actual=$(field "$1")
  [[ ${actual^^} == "${2^^}" ]] || fail "$1 is '$actual', not '$2'"
}

expect_factor() { grep -q "\"$1\"" json || fail "it missed $1"; }
expect_said() { grep -q "$1" log || fail "it never said '$1'"; }

# The log has only the latest run, but the result also counts the faults from before a stop.
expect_no_fault() {
  ! grep -q 'Fault by' log || fail "a check failed on the way"
  [[ $(field error-code) =~ ^0*$ && -z $(field restarts) ]] || fail "it counted faults: $(grep -o '"errors":[^}]*}' json)"
}

# run_with_fault K:SITE ARGUMENT...: the fault must be injected, detected and repaired, and not by the CPU engine.
run_with_fault() {
  run "${@:2}" --inject-fault "$1"
  grep -q 'The injected fault was caught' log || fail "the fault was not injected, or not detected"
  [[ $(field kernel) != cpu ]] || fail "the job ran on the CPU"
}

# Runs one of the comparisons in bench, and passes its table on.
compare() {
  PYTHONDONTWRITEBYTECODE=1 "$here/../bench/$1" "$program" "$2" >table 2>&1
  local status=$?
  printf '\n%s' "$(cat table)"
  return "$status"
}

# Waits until the log of $pid matches a pattern.
await() {
  local deadline=$((SECONDS + PATIENCE))
  until grep -q "$1" log; do
    kill -0 "$pid" 2>/dev/null || fail "it ended before it said '$1'"
    ((SECONDS < deadline)) || fail "it never said '$1'"
    sleep 0.05
  done
}

# Starts the program in the background, as $pid.
launch() {
  : >log
  "$program" "${verb:-ll}" "$@" --json >json 2>log &
  pid=$!
  trap 'kill -KILL "$pid" 2>/dev/null' EXIT
}

# The same, and waits for its first report.
start() {
  launch "$@"
  await ' res64 '
}

now_ms() { date +%s%3N; }

stop() {
  local began took
  began=$(now_ms)
  kill -TERM "$pid" || fail "it ended before it could be stopped"
  timeout 30 tail --pid "$pid" -s 0.02 -f /dev/null || fail "SIGTERM did not stop it"
  wait "$pid" || fail "exit status $? after SIGTERM"
  trap - EXIT
  took=$(($(now_ms) - began))
  ((took <= 2000)) || fail "it took $took ms to stop"
}

expect_resumed() { grep -q 'resumed at iteration [1-9]' log || fail "it started over"; }

# The folders in /proc of $pid and its children.
processes() {
  local file stat
  for file in /proc/[0-9]*/stat; do
    read -ra stat 2>/dev/null <"$file" || continue
    if [[ ${stat[0]} == "$pid" || ${stat[3]} == "$pid" ]]; then echo "${file%/stat}"; fi
  done
}

# Their CPU time.
cpu_ms() {
  local process stat ticks=0
  for process in $(processes); do
    read -ra stat 2>/dev/null <"$process/stat" && ticks=$((ticks + stat[13] + stat[14]))
  done
  echo $((ticks * 1000 / $(getconf CLK_TCK)))
}

# Their share of a core over so many seconds, in thousandths.
core_share() {
  local cpu began
  cpu=$(cpu_ms) began=$(now_ms)
  sleep "$1"
  echo $((($(cpu_ms) - cpu) * 1000 / ($(now_ms) - began)))
}

# So many iterations end on a known residue. Further arguments go to the program.
residue() {
  local engine=$1 p=$2 iterations=$3 res64=$4
  run "$p" --engine "$engine" --iterations "$iterations" "${@:5}"
  expect engine "$engine"
  expect iterations "$iterations"
  expect res64 "$res64"
  expect error-code 00000000
  LC_ALL=C printf 'length %s, round-off %.3g\n' "$(field fft-length)" "$(field max-roundoff)"
}

# for_rows TABLE GROUP COMMAND...: gives the command the arguments of `residue`, for each row and each of $engines that
# holds it, up to MAX_EXPONENT.
for_rows() {
  local -r fused_from=65536 # 8 bits a word of the shortest fused length.
  local group p iterations res64 engine
  while read -r group p iterations res64 _; do
    [[ $group == "$2" ]] || continue
    ((p <= ${MAX_EXPONENT:-p})) || continue
    for engine in "${engines[@]}"; do
      if [[ $engine != fused ]] || ((p >= fused_from)); then "${@:3}" "$engine" "$p" "$iterations" "$res64"; fi
    done
  done <"$1"
}

# ---- Running checks

check() {
  local detail verdict=PASS
  detail=$(cd "$(mktemp -d -p "$work")" && "$@") || verdict=FAIL
  echo "$verdict $*${detail:+: $detail}"
  echo "$verdict" >>"$work/verdicts"
}

# Checks share the card, so running them at once saves only their set-up on the host.
check_in_background() {
  while (($(jobs -pr | wc -l) >= ${JOBS:-4})); do wait -n; done
  check "$@" &
}

# Waits for the checks, and fails unless there were some and all passed.
summarize() {
  local passed failed
  wait
  passed=$(grep -c PASS "$work/verdicts")
  failed=$(grep -c FAIL "$work/verdicts")
  echo "$passed passed, $failed failed, in $SECONDS s"
  ((passed > 0 && failed == 0))
}
