package cli

import (
	"os"
	"path/filepath"
)

// Sibling gives the path of a program that ships in this one's folder.
func Sibling(name string) (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	return filepath.Join(filepath.Dir(self), name), err
}
