import type { Completion } from "./candidates.js";

/** Each script only asks `capd __complete`, so one that was saved goes on working with a later release. */

export const COMPLETE_COMMAND = "__complete";

/** A first line of `files`, `directories` or `words`, then for each candidate its word, a tab and its description. */
export function formatCompletion({ candidates, paths }: Completion): string {
  const lines = candidates.map(
    ({ word, description = "" }) => `${word}\t${description.replace(/\s+/g, " ")}`,
  );
  return `${[paths ?? "words", ...lines].join("\n")}\n`;
}

const BASH = `# bash completion for capd
_capd() {
  local line=\${COMP_LINE:0:COMP_POINT} words=() word kind
  # bash splits at = and :, so the parts with no space between them are joined again.
  for word in "\${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
    [[ \${#words[@]} -gt 0 && $line != [[:space:]]* ]] || words+=("")
    line=\${line#"\${line%%[![:space:]]*}"}
    words[\${#words[@]}-1]+=\${line:0:\${#word}}
    line=\${line:\${#word}}
  done
  COMPREPLY=()
  {
    read -r kind
    while IFS=$'\\t' read -r word _; do COMPREPLY+=("$word"); done
  } < <("\${1/#\\~/$HOME}" ${COMPLETE_COMMAND} -- "\${words[@]:1}" 2>/dev/null)
  case $kind in
    files) ;;
    directories) compopt +o default -o dirnames 2>/dev/null ;;
    *) compopt +o default 2>/dev/null ;;
  esac
  return 0
}
complete -o default -F _capd capd
`;

const ZSH = `#compdef capd
_capd() {
  local -a lines described
  local line result=1
  lines=("\${(@f)$(\${(Q)words[1]/#\\~/$HOME} ${COMPLETE_COMMAND} -- "\${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
  compset -P 1 '--*='
  for line in "\${(@)lines[2,-1]}"; do
    described+=("\${\${\${line//:/\\\\:}%$'\\t'}/$'\\t'/:}")
  done
  _describe value described && result=0
  case $lines[1] in
    files) _files && result=0 ;;
    directories) _files -/ && result=0 ;;
  esac
  return result
}
# From a file in fpath, this text is the function's body.
if [[ $funcstack[1] == _capd ]]; then _capd "$@"; else compdef _capd capd; fi
`;

const FISH = `# fish completion for capd
function __capd_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct | string unescape)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -e words[1]
    set -l lines ($program ${COMPLETE_COMMAND} -- $words "$word" 2>/dev/null)
    set -l flag (string match -r -- '^--[^=]+=' "$word")
    set -l value (string replace -r -- '^--[^=]+=' '' "$word")
    set -l kind $lines[1]
    set -e lines[1]
    switch "$kind"
        case files
            set -a lines (__fish_complete_path "$value")
        case directories
            set -a lines (__fish_complete_directories "$value")
    end
    string join \\n -- "$flag"$lines
end
complete -c capd -e
complete -c capd -f -a '(__capd_complete)'
`;

export const SCRIPTS = { bash: BASH, zsh: ZSH, fish: FISH };
