# Bash completion for delayq. Source it, or install it as bash-completion/completions/delayq.

_delayq() {
    local line=${COMP_LINE:0:COMP_POINT} words candidates candidate quoted status=0
    # Not COMP_WORDS, which splits at the : of an address. Backslashes are undone on purpose.
    # shellcheck disable=SC2162
    read -a words <<<"$line"
    [[ $line == *[[:space:]] ]] && words+=('')
    words=("${words[@]#[\"\']}")
    words=("${words[@]%[\"\']}")
    candidates=$("${words[0]/#\~/$HOME}" __complete "${words[@]:1}" 2>/dev/null) || status=$?

    COMPREPLY=()
    case $status in
    1) compopt -o default 2>/dev/null ;;
    2) mapfile -t COMPREPLY < <(compgen -c -- "$2") ;;
    *)
        # Bash replaces only what follows the last : or = of the word.
        local kept=${words[-1]%"${2//\\/}"}
        while IFS= read -r candidate; do
            # Names come from the server, so they are quoted and never expanded.
            printf -v quoted %q "${candidate#"$kept"}"
            [[ $candidate ]] && COMPREPLY+=("$quoted")
        done <<<"$candidates"
        ;;
    esac
    return 0
}

complete -F _delayq delayq
