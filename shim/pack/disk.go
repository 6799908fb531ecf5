package pack

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
)

// diskScript turns the archive $1 into the ext4 image $2 of $3 KiB, by way of
// the folder $4. A disposable disk needs no journal.
const diskScript = `mkdir "$4"
trap 'rm -rf "$4"' EXIT
tar --extract --same-owner --same-permissions --numeric-owner --exclude='./dev/*' --file "$1" --directory "$4"
mke2fs -q -t ext4 -b 4096 -i 8192 -m 0 -O '^has_journal' -d "$4" "$2" "$3k"`

// Disk gives the pack as a raw ext4 image with little free room.
func (p Pack) Disk(ctx context.Context, progress Progress) (string, error) {
	const image = "root.ext4"
	dir, err := p.Ensure(ctx, Key("disk", diskScript), progress, func(dir string, progress Progress) error {
		progress("writing the root disk")
		archive, err := os.Stat(p.RootTar())
		if err != nil {
			return err
		}
		// Whole blocks and inode tables take more room than a tar archive does.
		kibibytes := archive.Size()/1024*115/100 + 32<<10
		// fakeroot keeps the files' owners for a user who cannot give files away.
		return Tool{Argv: []string{
			"fakeroot", "sh", "-ec", diskScript, "sh",
			p.RootTar(), filepath.Join(dir, image), strconv.FormatInt(kibibytes, 10), filepath.Join(dir, "tree"),
		}}.Run(ctx)
	})
	return filepath.Join(dir, image), err
}
