#compdef vmprof

local command at
local -a subcommands flags
(( CURRENT > 2 )) && command=$words[2]

subcommands=(
  # @ZSH_COMMANDS@
)
case $command in
  # @ZSH_FLAGS@
esac

if [[ -z $command ]]; then
  _arguments $flags '1:command:{_describe command subcommands}'
  return
fi

shift words
(( CURRENT-- ))
if [[ $command != run ]]; then
  _arguments -S $flags '*:file:_files'
  return
fi

# The flags end at a --, which a whole command follows, or at a script.
for (( at = 2; at < CURRENT; at++ )); do
  if [[ $words[at] == -- ]]; then
    shift $at words
    (( CURRENT -= at ))
    _normal
    return
  elif [[ $words[at] != -* ]]; then
    _files
    return
  fi
done
_arguments $flags '1:script:_files -g "*.(lua|rb)(-.)"'
