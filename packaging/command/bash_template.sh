# shellcheck shell=bash
# Completion of vmprof, for bash-completion.

_vmprof_offer() { mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur"); }

# Completes the last of several values with commas between them.
_vmprof_list() {
  local last=${cur##*,}
  mapfile -t COMPREPLY < <(compgen -P "${cur%"$last"}" -W "$1" -- "$last")
}

# Offers a command's flags, or without one the commands too.
_vmprof_words() {
  local words
  case $1 in
    # @BASH_WORDS@
  esac
  _vmprof_offer "$words"
  [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
}

# _vmprof_value COMMAND FLAG: fails unless the flag takes a value.
_vmprof_value() {
  case $1:$2 in
    # @BASH_VALUES@
    *) return 1 ;;
  esac
}

# Fails while the cursor is among the flags of `run`.
_vmprof_program() {
  local at offset=2
  for ((at = 2; at < cword; at++)); do
    if [[ ${words[at]} == -- ]]; then
      # _command_offset counts the words that bash has also split at = and :.
      until [[ ${COMP_WORDS[offset++]} == -- ]]; do :; done
      _command_offset "$offset"
      return 0
    elif [[ ${words[at]} != -* ]]; then
      _filedir
      return 0
    fi
  done
  return 1
}

_vmprof() {
  local cur prev words cword split
  _init_completion -s -n : || return
  local command=${words[1]}
  ((cword > 1)) || command=

  [[ $command == run ]] && _vmprof_program && return
  # A --trace flag's value is never the next word.
  if $split || [[ $prev != --trace* ]]; then
    _vmprof_value "$command" "$prev" && return
  fi
  $split && return

  if [[ -z $command || $cur == -* ]]; then
    _vmprof_words "$command"
  elif [[ $command == run ]]; then
    _filedir '@(lua|rb)'
  else
    _filedir
  fi
}

complete -F _vmprof vmprof
