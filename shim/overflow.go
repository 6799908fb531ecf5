package shim

import (
	"errors"

	"github.com/rigs/rigs/shim/diskroom"
)

const (
	// diskReserve is the free disk below which a rig is ended. Disks are sparse,
	// so rigs are promised more than there is, and on a full disk every rig's
	// writes fail. So do those of a Redis beside them, without which no rig can
	// even be closed.
	diskReserve = 128 << 20
	// minOverflow spares idle rigs when something else has filled the disk.
	minOverflow = 32 << 20
)

var errOverflowed = errors.New("its host's disk is full, and it had lately written the most")

// relieveDisk ends the rig that has grown most since the disk began to run out,
// once it has all but done so.
func (c *capacity) relieveDisk(claims []*claim) {
	free, err := diskroom.Free(c.dataDir)
	if err != nil {
		return
	}
	var culprit *claim
	most := uint64(minOverflow)
	for _, claim := range claims {
		m := claim.in.currentMachine()
		if m == nil {
			continue
		}
		// A machine that cannot be measured has just died.
		taken, _ := m.Disk()
		if free >= diskFloor {
			claim.diskAtEase = taken
		} else if taken > claim.diskAtEase+most {
			culprit, most = claim, taken-claim.diskAtEase
		}
	}
	if free < diskReserve && culprit != nil {
		culprit.in.fail(errOverflowed)
	}
}
