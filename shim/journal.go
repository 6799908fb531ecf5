package shim

import (
	"slices"
	"sync"

	"github.com/rigs/rigs/shim/link"
)

const (
	// rememberedRolls is how long rows and ended rigs are remembered: a minute, in
	// roll calls that succeed, so that an outage uses none of it.
	rememberedRolls = 30
	// journalBytes bounds one rig's rows, which count rowOverhead each beside their text.
	journalBytes = 4 << 20
	rowOverhead  = 96
)

// journal is a copy of what was lately written to Redis for one rig.
type journal struct {
	mu sync.Mutex // guards the rest
	// lineage is the only one whose writes are taken.
	lineage string
	// owed is set from a recall until Redis is known to have what it gave.
	owed bool
	// memory lacks its Status.
	memory link.Memory
	bytes  int
	// dropped counts the rows that have left memory, and marks how many had been
	// added in all at each of the last roll calls.
	dropped int
	marks   []int
}

func newJournal(keepsake link.Keepsake) *journal {
	return &journal{lineage: keepsake.Lineage, memory: link.Memory{Origin: keepsake.Origin, Egress: keepsake.Egress}}
}

// witness keeps a write, unless it is of another lineage.
func (j *journal) witness(write link.Write) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if write.Lineage != j.lineage {
		return false
	}
	if write.Control.Epoch > j.memory.Control.Epoch {
		j.memory.Control = write.Control
	}
	if write.Egress.Revision > j.memory.Egress.Revision {
		j.memory.Egress = write.Egress
	}
	if write.Row.Seq != 0 {
		j.addLocked(write.Row)
	}
	return true
}

func (j *journal) addOutcome(outcome link.Outcome) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.addLocked(link.Row{Seq: outcome.Seq, Outcome: outcome.Outcome})
}

func rowBytes(row link.Row) int {
	return rowOverhead + len(row.Entry) + len(row.Key) + len(row.Fingerprint)
}

func (j *journal) addLocked(row link.Row) {
	m := &j.memory
	m.Rows, m.LastSeq, j.bytes = append(m.Rows, row), max(m.LastSeq, row.Seq), j.bytes+rowBytes(row)
	for j.bytes > journalBytes {
		j.dropLocked()
	}
}

func (j *journal) dropLocked() {
	rows := j.memory.Rows
	j.bytes, j.dropped = j.bytes-rowBytes(rows[0]), j.dropped+1
	if rows[0], j.memory.Rows = (link.Row{}), rows[1:]; len(rows) == 1 {
		j.memory.Rows = nil
	}
}

// age counts a roll call.
func (j *journal) age() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.marks = append(j.marks, j.dropped+len(j.memory.Rows)); len(j.marks) > rememberedRolls {
		for j.dropped < j.marks[0] {
			j.dropLocked()
		}
		j.marks = slices.Delete(j.marks, 0, 1)
	}
}

// recall refuses the writes of every other lineage from now on, so that what it
// gives is all that there will be of them.
func (j *journal) recall(lineage string) link.Memory {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lineage, j.owed = lineage, true
	memory := j.memory
	memory.Rows = slices.Clone(memory.Rows)
	return memory
}

// restored notes that a lineage has what was recalled. It gives the rows, whose
// newest outcomes may have reached Redis before there was a row to take them.
func (j *journal) restored(lineage string) []link.Row {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.owed = j.owed && lineage != j.lineage
	return slices.Clone(j.memory.Rows)
}

// agreed gives the lineage that has all of the journal, or nothing.
func (j *journal) agreed() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.owed {
		return ""
	}
	return j.lineage
}
