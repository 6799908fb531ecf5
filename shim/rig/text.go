package rig

import "unicode/utf8"

// TextOrBytes puts data in the form that JSON carries exactly: text if it is
// UTF-8, otherwise bytes, which encode as base64.
func TextOrBytes(data []byte) (*string, []byte) {
	if utf8.Valid(data) {
		return new(string(data)), nil
	}
	return nil, data
}

// WholeRunes gives the length of data without a character that its end cuts short.
func WholeRunes(data []byte) int {
	for i := len(data) - 1; i >= 0 && i > len(data)-utf8.UTFMax; i-- {
		if utf8.RuneStart(data[i]) {
			if !utf8.FullRune(data[i:]) {
				return i
			}
			break
		}
	}
	return len(data)
}
