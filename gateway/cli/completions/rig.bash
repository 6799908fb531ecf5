# shellcheck shell=bash
# Completes rig in bash. Load it with: eval "$(rig completion bash)"
_rig() {
	local line=${COMP_LINE:0:COMP_POINT} words=() word rest candidate
	# Bash also splits at = and :, so pieces with no space between them join again.
	for word in "${COMP_WORDS[@]:0:COMP_CWORD}" ''; do
		rest=${line#"${line%%[![:space:]]*}"}
		[[ -n $word ]] || word=$rest
		if [[ $rest == "$line" && ${#words[@]} -gt 0 ]]; then
			words[${#words[@]} - 1]+=$word
		else
			words+=("$word")
		fi
		line=${rest#"$word"}
	done
	word=${words[${#words[@]} - 1]}
	COMPREPLY=()
	while IFS=$'\t' read -r candidate _; do
		COMPREPLY+=("${candidate#"${word%"$2"}"}")
	done < <("${1/#\~/$HOME}" candidates "${words[@]}" 2>/dev/null)
	[[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
}
complete -o default -F _rig rig
