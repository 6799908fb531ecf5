package agent

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// reseedBrowsers gives running Chromiums new randomness, and leaves their pages alone.
//
// Their BoringSSL keeps a page that the kernel wipes in the child of a fork, and
// reseeds when it finds it blank. Other programs are spared this, since not
// every user of such a page can bear losing it while its threads run.
func reseedBrowsers() {
	for _, process := range programs() {
		if name, _ := os.ReadFile(process + "/comm"); bytes.HasPrefix(name, []byte("chrom")) {
			// A process may end at any time.
			if err := wipeForkMarks(process); err != nil {
				fmt.Fprintln(os.Stderr, "rig-guest:", err)
			}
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

func wipeForkMarks(process string) error {
	mappings, err := os.ReadFile(process + "/smaps")
	if err != nil {
		return err
	}
	memory, err := os.OpenFile(process+"/mem", os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer memory.Close()
	blank := make([]byte, os.Getpagesize())
	// Each mapping starts with its range, and ends with its flags.
	for len(mappings) > 0 {
		mapping, rest, _ := bytes.Cut(mappings, []byte("VmFlags:"))
		var flags []byte
		if flags, mappings, _ = bytes.Cut(rest, []byte("\n")); !bytes.Contains(flags, []byte(" wf")) {
			continue
		}
		addresses, _, _ := bytes.Cut(mapping, []byte(" "))
		from, to, _ := bytes.Cut(addresses, []byte("-"))
		start, _ := strconv.ParseInt(string(from), 16, 64)
		if end, _ := strconv.ParseInt(string(to), 16, 64); end-start == int64(len(blank)) {
			if _, err := memory.WriteAt(blank, start); err != nil {
				return err
			}
		}
	}
	return nil
}
