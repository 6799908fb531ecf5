package agent

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// reseedBrowsers gives running browsers' TLS new randomness, and leaves their pages alone.
func reseedBrowsers() {
	for _, process := range programs() {
		var err error
		switch name, _ := os.ReadFile(process + "/comm"); {
		case bytes.HasPrefix(name, []byte("chrom")):
			err = editMemory(process, wipeForkMark)
		case bytes.HasPrefix(name, []byte("WebKitNetwork")):
			err = editMemory(process, rekeyGnuTLS)
		}
		if err != nil {
			// A process may end at any time.
			fmt.Fprintln(os.Stderr, "rig-guest:", err)
		}
	}
}

// programs lists the folders in /proc of the processes other than the agent and
// the kernel's threads, which are most of a terminal's and slow to ask one by one.
// Only a machine with a kernel of its own is ever copied.
func programs() (folders []string) {
	threads, _ := os.ReadFile("/proc/2/task/2/children")
	skipped := append(strings.Fields(string(threads)), "1", "2")
	proc, _ := os.Open("/proc")
	defer proc.Close()
	names, _ := proc.Readdirnames(0)
	for _, name := range names {
		if name[0] <= '9' && !slices.Contains(skipped, name) {
			folders = append(folders, "/proc/"+name)
		}
	}
	return folders
}

// mapping is a range of a process's memory.
type mapping struct {
	start, end int64
	// access is such as "rw-p", and name is empty for anonymous memory.
	access, name, flags string
}

func editMemory(process string, edit func(memory *os.File, m mapping) error) error {
	text, err := os.ReadFile(process + "/smaps")
	if err != nil {
		return err
	}
	memory, err := os.OpenFile(process+"/mem", os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer memory.Close()
	// Each mapping starts with its range, and ends with its flags.
	for rest := string(text); rest != "" && err == nil; {
		var m mapping
		var head string
		head, rest, _ = strings.Cut(rest, "\n")
		_, rest, _ = strings.Cut(rest, "VmFlags:")
		m.flags, rest, _ = strings.Cut(rest, "\n")
		fields := append(strings.Fields(head), "")
		from, to, _ := strings.Cut(fields[0], "-")
		m.start, _ = strconv.ParseInt(from, 16, 64)
		m.end, _ = strconv.ParseInt(to, 16, 64)
		m.access, m.name = fields[1], fields[5]
		err = edit(memory, m)
	}
	return err
}

// wipeForkMark serves Chromium's BoringSSL, which keeps a page that the kernel wipes
// in the child of a fork, and reseeds when it finds it blank. Other programs are
// spared this, since not every user of such a page can bear losing it while its threads run.
func wipeForkMark(memory *os.File, m mapping) (err error) {
	if size := os.Getpagesize(); m.end-m.start == int64(size) && strings.Contains(m.flags, " wf") {
		_, err = memory.WriteAt(make([]byte, size), m.start)
	}
	return err
}
