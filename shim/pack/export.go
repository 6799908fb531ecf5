package pack

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
)

const (
	// ProtocolFile holds the Protocol that a desktop image was built for.
	ProtocolFile = "/etc/rigs-protocol"
	// Protocol rises whenever a desktop image that was exported earlier stops working.
	Protocol = 2
)

// exportScript copies the ext4 image $1 into the folder $2 with room to install
// more, writes $4 to its file $3, and leaves it there as disk.qcow2.
const exportScript = `cp --sparse=always "$1" "$2/raw"
cd "$2"
truncate --size=+4G raw
resize2fs -f raw
echo "$4" >protocol
chmod 644 protocol
debugfs -w -R "write protocol $3" raw
qemu-img convert -f raw -O qcow2 raw disk.qcow2`

// Export writes the pack as a qcow2 file that can be changed and then imported.
// It replaces no file.
func (p Pack) Export(ctx context.Context, path string, progress Progress) error {
	disk, err := p.Disk(ctx, progress)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(path), ".rig-export-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	progress("writing the image")
	if err := (Tool{Argv: []string{"sh", "-ec", exportScript, "sh", disk, scratch, ProtocolFile, strconv.Itoa(Protocol)}}).Run(ctx); err != nil {
		return err
	}
	return renameNew(filepath.Join(scratch, "disk.qcow2"), path)
}

func renameNew(from, to string) error {
	placeholder, err := os.OpenFile(to, os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer placeholder.Close()
	return os.Rename(from, to)
}
