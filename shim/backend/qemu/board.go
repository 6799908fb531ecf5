package qemu

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/rig"
)

// architecture is what differs between the guests' processors.
type architecture struct {
	program string
	// machine is the board, and emulatedCPU its processor where none is accelerated.
	machine, emulatedCPU string
	// console and quirks are options of the kernel, as are emulatedClock under emulation.
	console               string
	quirks, emulatedClock []string
}

const (
	amd64 = "amd64"
	arm64 = "arm64"
)

var architectures = map[string]architecture{
	amd64: {
		program: "qemu-system-x86_64",
		// The guest never uses the interval timer, which would wake QEMU 36 times a second.
		// The default firmware is qboot on Debian 12, but elsewhere SeaBIOS, which hangs without option ROMs.
		machine: "microvm,memory-backend=ram,firmware=qboot.rom,x-option-roms=off,rtc=on,pit=off",
		// These are quick in silicon and slow to emulate: deeper page tables,
		// copying a byte at a time, and switches of protection.
		emulatedCPU:   "max,la57=off,erms=off,fsrm=off,smap=off,pku=off,mpx=off",
		console:       "ttyS0",
		quirks:        []string{"reboot=t", "pci=off", "i8042.noaux"},
		emulatedClock: []string{"tsc=reliable", "no_timer_check"},
	},
	arm64: {
		program: "qemu-system-aarch64",
		// Plain "virt" changes with each QEMU. This one is in the oldest that we run on.
		machine: "virt-7.2,memory-backend=ram,acpi=off",
		// It has neither pointer authentication nor SVE, which are slow to emulate.
		emulatedCPU: "neoverse-n1",
		console:     "ttyAMA0",
	},
}

func (b *Backend) architecture() architecture { return architectures[b.config.Packs.Arch] }

// board gives the arguments that fix the virtual hardware. A snapshot restores
// only onto the same ones.
func (b *Backend) board(size rig.Size) []string {
	arch := b.architecture()
	machine, accel, cpu := arch.machine, string(b.config.Accelerator), "host"
	if b.config.Accelerator == TCG {
		// The default translation cache of 1 GB would outweigh the guest.
		accel, cpu = fmt.Sprintf("tcg,thread=multi,tb-size=%d", min(size.MemoryMB/4, 512)), arch.emulatedCPU
	}
	if b.config.Packs.Arch == arm64 {
		// KVM can give a guest only the kind of interrupt controller that the host has.
		if b.config.Accelerator == KVM {
			machine += ",gic-version=host"
		} else {
			machine += ",gic-version=3"
		}
	}
	return slices.Concat([]string{"-nodefaults", "-no-user-config", "-display", "none", "-no-reboot"}, sandboxArgs, []string{
		"-machine", machine + memoryAdvice,
		"-accel", accel, "-cpu", cpu,
		"-smp", strconv.Itoa(size.VCPUs), "-m", strconv.Itoa(size.MemoryMB),
		"-global", "virtio-mmio.force-legacy=off",
		"-serial", "stdio",
	})
}

func (b *Backend) kernelOptions() []string {
	arch := b.architecture()
	options := slices.Concat([]string{"console=" + arch.console, "quiet", "panic=-1"}, arch.quirks, []string{
		"cryptomgr.notests",
		// Huge pages would turn each first write into 2 MB of private memory.
		"transparent_hugepage=madvise",
		// Freed blocks from 32 KB up go back to the host; the default is 2 MB.
		"page_reporting.page_reporting_order=3",
		// Each of these would wake an idle machine: compacting memory ahead of need,
		// measuring pressure, summing counters, and probing neighbours that it has none of.
		"sysctl.vm.compaction_proactiveness=0", "psi=0", "sysctl.vm.stat_interval=30",
		"sysctl.net.ipv4.neigh.default.interval_probe_time_ms=3600000", "sysctl.net.ipv6.neigh.default.interval_probe_time_ms=3600000",
	})
	if b.config.Accelerator == TCG {
		// An emulator does not speculate, and its timers slip when the host is busy.
		options = slices.Concat(options, []string{"mitigations=off"}, arch.emulatedClock, []string{"nowatchdog"})
		// It also translates a program anew for each address that it is loaded at.
		options = append(options, "norandmaps")
		// Each clone translates all the code that it runs. The other security modules
		// have no policy loaded, and the agent has no loop that needs interrupting.
		options = append(options, "lsm=landlock,yama", "audit=0", "GODEBUG=asyncpreemptoff=1")
	}
	return options
}

func (b *Backend) kernelCommandLine(h host, boot guest.Boot) string {
	options := b.kernelOptions()
	if b.config.Accelerator == TCG && b.config.Packs.Arch == amd64 {
		options = append(options, fmt.Sprintf("tsc_early_khz=%d", h.clockKHz))
	}
	return strings.Join(options, " ") + " -- " + strings.Join(boot.Argv(), " ")
}
