# Completes rig in fish. Load it with: rig completion fish | source
function __rig_candidates
    set -l words (commandline --tokenize --cut-at-cursor --current-process)
    set -l last (commandline --cut-at-cursor --current-token)
    set -l found ($words[1] candidates $words "$last" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$last"
    end
end
complete --command rig --no-files --arguments '(__rig_candidates)'
