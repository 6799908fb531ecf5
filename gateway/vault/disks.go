package vault

import "github.com/rigs/rigs/shim/sealed"

// DiskKey seals one workspace's root disks in the archive. Every gateway derives the same.
func (v *Vault) DiskKey(workspace string) sealed.Key {
	return sealed.Derived(v.Keys.Disks.Sum(workspace))
}
