# shellcheck shell=bash
# Bash completion for nmtrace. Commands and options come from the program's own help.

_nmtrace_words() {
    mapfile -t COMPREPLY < <(compgen -W "$*" -- "$cur")
}

# Fails if the previous word takes no value.
_nmtrace_value() {
    case $prev in
    --format) _nmtrace_words text json html pprof folded jfr perfetto openmetrics ;;
    --weight) _nmtrace_words auto malloc count peak at-peak allocations allocated reserved committed resident ;;
    --level) _nmtrace_words detail summary pages sampled ;;
    --scale) _nmtrace_words B KB MB GB ;;
    --by) _nmtrace_words function module thread size ;;
    --unwind) _nmtrace_words dwarf fp ;;
    --mappings) _nmtrace_words kernel libc ;;
    --uprobes) _nmtrace_words auto perf ;;
    --returns) _nmtrace_words auto instructions ;;
    --user | --uid) mapfile -t COMPREPLY < <(compgen -u -- "$cur") ;;
    -*[a-z])
        case $(grep -oE -- " $prev(, --[a-z-]+)?=[A-Z]+" <<<"$1" 2>/dev/null) in
        *=FILE) _filedir ;;
        *=DIR) _filedir -d ;;
        '') return 1 ;;
        esac
        ;;
    *) return 1 ;;
    esac
}

_nmtrace() {
    local cur prev words cword split help index
    _init_completion -s || return
    if ((cword == 1)); then
        _nmtrace_words --help --version "$("$1" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p')"
        return
    fi
    help=$("$1" "${words[1]}" --help 2>/dev/null) || return
    if [[ ${words[1]} == run ]]; then
        for ((index = 2; index < COMP_CWORD; index++)); do
            if [[ ${COMP_WORDS[index]} == -- ]]; then
                _command_offset $((index + 1))
                return
            fi
        done
    fi
    if _nmtrace_value "$help" || [[ $split == true ]]; then
        return
    elif [[ $cur == -* ]]; then
        _nmtrace_words "$(sed -n 's/^  \(-.,\|   \) \(--[a-z-]\+\).*/\2/p' <<<"$help")"
    elif [[ ${words[1]} == ctl && $cword -gt 2 ]]; then
        if [[ $prev == snapshot ]]; then
            _filedir
        else
            _nmtrace_words summary detail baseline summary.diff detail.diff statistics snapshot shutdown \
                scale={B,KB,MB,GB}
        fi
    else
        case ${words[1]} in
        attach | ctl | top | doctor) _pids ;;
        explain | inspect)
            _pids
            _filedir
            ;;
        report | diff | check) _filedir ;;
        run) mapfile -t COMPREPLY < <(compgen -c -- "$cur") ;;
        esac
    fi
}

complete -F _nmtrace nmtrace
