# shellcheck shell=bash
# Bash completion for lehmer. The flags and commands come from its help, so they are those of the version installed.

_lehmer() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
  if [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi
  if [[ $current == = ]]; then current=; fi

  local choices
  case $previous in
    --engine) choices=(-W 'auto fused cufft cpu') ;;
    -d | --device) choices=(-W "all $(nvidia-smi --query-gpu=uuid --format=csv,noheader 2>/dev/null | grep ^GPU-)") ;;
    --dir | -s) choices=(-d) ;;
    -i | --save | status) choices=(-f) ;;
    verify) choices=(-f -X '!*.proof' -o plusdirs) ;;
    *) choices=(-f -W "$("$1" -h 2>/dev/null | sed -n '/^Subcommands:/,/^$/s/^  \([a-z0-9]\+\) .*/\1/p')") ;;
  esac
  if [[ $current == -* ]]; then
    choices=(-W "$("$1" -h 2>/dev/null | sed -n 's/^  \(-[^ ]*\).*/\1/p' | tr , ' ')")
  fi
  mapfile -t COMPREPLY < <(compgen "${choices[@]}" -- "$current")
}

complete -o filenames -F _lehmer lehmer
