#!/usr/bin/env bash
# Installs the committed project in both ways, away from this checkout, and runs it. One PASS or FAIL line a check.
#
#   tests/package_checks.sh [MAKE_ARGUMENT...]      such as CMAKE_FLAGS=-DLEHMER_CUDA=OFF
#
# It clones the project by a git URL, runs `make install` and `make deb` there, and deletes the clone. The package is
# unpacked in a directory of its own, and apt only says whether it could be installed. The program runs on the
# distribution's C++ runtime, whichever compiler built it.
#
# Exit status: 0 all passed, 1 not.
set -uo pipefail

# shellcheck source=tests/gpu_helpers.sh
source "$(dirname "$0")/gpu_helpers.sh"

build() {
  git clone --quiet "file://$(dirname "$here")" clone || fail "git clone failed"
  make -C clone install deb PREFIX="$work/by hand" "$@" >log 2>&1 || fail "make failed"
  mv clone/build/lehmer_*.deb "$work/lehmer.deb" || fail "there is no package"
  rm -rf clone
  apt-get --simulate install "$work/lehmer.deb" >log 2>&1 || fail "apt would not install it"
  dpkg-deb --extract "$work/lehmer.deb" "$work/package"
  echo "$(du -k "$work/lehmer.deb" | cut -f 1) KiB, $(dpkg-deb --field "$work/lehmer.deb" Depends)"
}

completes() {
  read -ra COMP_WORDS <<<"lehmer $1"
  COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
  _lehmer lehmer
  [[ ${COMPREPLY[*]} == "$2" ]] || fail "'$1' is completed to '${COMPREPLY[*]}'"
}

# Another compiler's newer libstdc++ or libgcc_s may precede the distribution's on this machine, but not on others.
use_distribution_runtime() {
  local library
  mkdir runtime
  while read -r library; do
    [[ -L $library ]] || ln -s "$library" "runtime/$(objdump -p "$library" | awk '$1 == "SONAME" { print $2 }')"
  done < <(dpkg --listfiles libstdc++6 libgcc-s1 | grep -E '\.so[.0-9]+$')
  [[ -e runtime/libstdc++.so.6 && -e runtime/libgcc_s.so.1 ]] || fail "the distribution's C++ runtime was not found"
  export LD_LIBRARY_PATH=$PWD/runtime
}

installed() {
  local prefix=$work/$1
  PATH=$prefix/bin:$PATH
  use_distribution_runtime
  ! objdump -p "$prefix/bin/lehmer" | grep -E 'R(UN)?PATH' || fail "the program has a library path of the build"
  echo PRP=1,2,21701,-1 >worktodo.txt
  lehmer -d all --json >json 2>log || fail "exit status $?"
  expect status P
  lehmer verify proof-local/21701-*.proof >log 2>&1 || fail "the proof is not valid"

  man --warnings --manpath="$prefix/share/man" lehmer 2>log | grep -c Lucas-Lehmer >/dev/null || fail "no man page"
  [[ ! -s log ]] || fail "the man page has flaws"
  # shellcheck source=src/package/completion.sh
  source "$prefix/share/bash-completion/completions/lehmer"
  completes stat status
  completes --wa --wait
  completes '--engine f' fused
  [[ -x $prefix/share/lehmer/lehmer-slurm.sh && -s $prefix/share/doc/lehmer/docs/usage.md ]] || fail "a file is missing"
  sed "s|^ExecStart=lehmer|ExecStart=\"$prefix/bin/lehmer\"|; /^Documentation/d" "$prefix/lib/systemd/system/lehmer@.service" >lehmer@root.service
  systemd-analyze verify ./lehmer@root.service >log 2>&1 || fail "systemd refuses the unit"
}

check build "$@"
check installed "by hand"
check installed package/usr
summarize
