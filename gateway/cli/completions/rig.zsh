#compdef rig
# Completes rig in zsh. Load it, after compinit, with: eval "$(rig completion zsh)"
_rig() {
	local -a found
	found=(${(f)"$(${~words[1]} candidates "${(@Q)words[1,CURRENT]}" 2>/dev/null)"})
	found=("${(@)${(@)found//:/\\:}/$'\t'/:}")
	if [[ -z $found ]]; then
		_files
	elif [[ ${found[1]%%:*} == *= ]]; then
		_describe rig found -S ''
	else
		_describe rig found
	fi
}
if [[ $funcstack[1] == _rig ]]; then _rig; else compdef _rig rig; fi
