package shim

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rigs/rigs/shim/link"
)

func rowIn(lineage string, seq int64, size int) link.Write {
	return link.Write{Standing: link.Standing{Lineage: lineage}, Row: link.Row{Seq: seq, Entry: make([]byte, size)}}
}

func wantRows(t *testing.T, memory link.Memory, last int64, want ...int64) {
	t.Helper()
	var got []int64
	for _, row := range memory.Rows {
		got = append(got, row.Seq)
	}
	if diff := cmp.Diff(want, got); diff != "" || memory.LastSeq != last {
		t.Errorf("the last number is %d, want %d; rows (-want +got):\n%s", memory.LastSeq, last, diff)
	}
}

func TestARecallShutsOutTheOldLineage(t *testing.T) {
	j := newJournal(link.Keepsake{Lineage: "old"})
	if !j.witness(rowIn("old", 1, 1)) || j.witness(rowIn("new", 1, 1)) {
		t.Error("before a recall, only the first lineage's writes are taken")
	}
	wantRows(t, j.recall("new"), 1, 1)
	if j.witness(rowIn("old", 2, 1)) || !j.witness(rowIn("new", 2, 1)) {
		t.Error("after a recall, only the new lineage's writes are taken")
	}
	if j.restored("old"); j.agreed() != "" {
		t.Error("a late answer of the old lineage settled the recall")
	}
	if j.restored("new"); j.agreed() != "new" {
		t.Error("the recall is not settled")
	}
}

func TestAJournalForgetsByAgeAndSize(t *testing.T) {
	j := newJournal(link.Keepsake{})
	j.witness(rowIn("", 1, 1))
	for range rememberedRolls {
		j.age()
	}
	j.witness(rowIn("", 2, 1))
	wantRows(t, j.recall(""), 2, 1, 2)
	j.age()
	wantRows(t, j.recall(""), 2, 2)
	j.witness(rowIn("", 4, journalBytes/2))
	j.witness(rowIn("", 3, journalBytes/2))
	wantRows(t, j.recall(""), 4, 3)
}
