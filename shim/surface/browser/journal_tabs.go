package browser

import (
	"fmt"
	"slices"

	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// enterLocked gives a tab's record, numbering and reporting a new one. It gives
// nil past maxTabs.
func (j *journal) enterLocked(tab string) *tabRecord {
	if j.tabs[tab] == nil && len(j.tabs) < maxTabs && len(tab) <= maxLineBytes {
		j.lastNumber++
		j.tabs[tab] = &tabRecord{number: j.lastNumber}
		j.reportLocked(report{text: fmt.Sprintf("The page opened tab %d; switch to it with tab.", j.lastNumber), opened: tab})
	}
	return j.tabs[tab]
}

func (j *journal) TabOpened(tab string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.enterLocked(tab)
}

// adopt takes tabs as the driver's own, which need no report.
func (j *journal) adopt(tabs []engine.TabInfo) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, tab := range tabs {
		j.enterLocked(tab.ID)
		j.pending = slices.DeleteFunc(j.pending, func(r report) bool { return r.opened == tab.ID })
	}
}

func (j *journal) TabClosed(tab string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if record := j.tabs[tab]; record != nil {
		j.reportLocked(report{text: fmt.Sprintf("Tab %d closed.", record.number)})
	}
	j.forgetLocked(tab)
}

func (j *journal) forget(tab string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.forgetLocked(tab)
}

func (j *journal) forgetLocked(tab string) {
	delete(j.tabs, tab)
	j.interruptLocked(tab, errTabClosed)
}

// forgetTabs is for a browser that has ended.
func (j *journal) forgetTabs() {
	j.mu.Lock()
	defer j.mu.Unlock()
	for tab := range j.tabs {
		j.forgetLocked(tab)
	}
	clear(j.downloading)
}

// renumber has the next tab be the first, for a browser that nobody has used.
func (j *journal) renumber() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lastNumber = 0
}

func (j *journal) Crashed(tab string) { j.setFault(tab, errCrashed) }

func (j *journal) setFault(tab string, fault error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if record := j.tabs[tab]; record != nil {
		record.fault = fault
		j.interruptLocked(tab, fault)
	}
}

// fault says why a tab cannot be driven, if it cannot.
func (j *journal) fault(tab string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.faultLocked(tab)
}

func (j *journal) faultLocked(tab string) error {
	if record := j.tabs[tab]; record != nil {
		return record.fault
	}
	return errTabClosed
}

// number gives the id by which agents know a tab, or 0.
func (j *journal) number(tab string) int {
	j.mu.Lock()
	defer j.mu.Unlock()
	if record := j.tabs[tab]; record != nil {
		return record.number
	}
	return 0
}

// numbered is the inverse of number.
func (j *journal) numbered(number int) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	for tab, record := range j.tabs {
		if record.number == number {
			return tab
		}
	}
	return ""
}

func (j *journal) markUsed(tab string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if record := j.tabs[tab]; record != nil {
		j.uses++
		record.used = j.uses
	}
}

// lastUsed gives the working tab that was current most recently, other than
// those in except, or "".
func (j *journal) lastUsed(except ...string) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	best, used := "", -1
	for tab, record := range j.tabs {
		if record.fault == nil && record.used > used && !slices.Contains(except, tab) {
			best, used = tab, record.used
		}
	}
	return best
}
