package browser

// reach is how far callers' code may have spread since the last purge. A page
// can run code in the tabs that it opens, and in the one that opened it.
type reach int

const (
	nowhere reach = iota
	// someTabs are those in which it ran, and all that pages opened.
	someTabs
	everyTab
)

func (j *journal) markOwn(tab string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if record := j.tabs[tab]; record != nil {
		record.own = true
	}
}

func (j *journal) isOwn(tab string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.tabs[tab] != nil && j.tabs[tab].own
}

// noteCode is called before code runs in a tab. With no tab, it may run in any.
func (j *journal) noteCode(tab string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if record := j.tabs[tab]; record != nil && record.own {
		record.ranCode, j.code = true, max(j.code, someTabs)
	} else {
		j.code = everyTab
	}
}

func (j *journal) hasCode() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.code != nowhere
}

// mayHoldCode is for a browser that hasCode.
func (j *journal) mayHoldCode(tab string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	record := j.tabs[tab]
	return j.code == everyTab || record == nil || record.ranCode || !record.own
}

func (j *journal) forgetCode() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.code = nowhere
	for _, record := range j.tabs {
		record.ranCode = false
	}
}
