# Completion for bash, from the command's own help. zsh takes it after `autoload bashcompinit; bashcompinit`.
_tercet() {
  local command=${COMP_WORDS[0]/#\~\//$HOME/} word=${COMP_WORDS[COMP_CWORD]} choices=
  local option=${COMP_WORDS[COMP_CWORD - 1]}
  # Bash splits --protocol=fss into three words.
  if [[ $word == = ]]; then
    word=
  elif [[ $option == = ]]; then
    option=${COMP_WORDS[COMP_CWORD - 2]}
  fi
  if ((COMP_CWORD == 1)); then
    choices="--help --version $("$command" --help 2>/dev/null | sed -nE 's/^  ([a-z]+)  .*/\1/p')"
  elif [[ $word == -* ]]; then
    choices=$("$command" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -nE 's/^  (-.,)?(--[a-z-]+).*/\2/p')
  else
    case $option in
    --protocol) choices=$("$command" run --help 2>/dev/null | sed -nE 's/.*One of: ([^.]+).*/\1/p' | tr -d ,) ;;
    --rounding) choices='stochastic exact' ;;
    --link) choices='loopback lan wan' ;;
    --workload) choices='relu multiply matmul mlp lenet lenet1 resnet18' ;;
    esac
  fi
  # shellcheck disable=SC2207
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _tercet tercet
