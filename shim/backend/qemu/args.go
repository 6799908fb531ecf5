package qemu

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/rig"
)

// firstExtraFD is the descriptor that exec.Cmd gives its first extra file.
const firstExtraFD = 3

// invocation is a QEMU command line and the files that it refers to.
type invocation struct {
	args  []string
	files []*os.File
	// disk is the file among them that takes the guest's writes, if any does.
	disk *os.File
}

func (v *invocation) add(args ...string) { v.args = append(v.args, args...) }

// pass hands QEMU a file and gives the descriptor that it will have there.
func (v *invocation) pass(file *os.File) int {
	v.files = append(v.files, file)
	return firstExtraFD + len(v.files) - 1
}

// passByPath is pass for options that take only a path. It suits memory files,
// which Landlock lets a process open again.
func (v *invocation) passByPath(file *os.File) string {
	return "/proc/self/fd/" + strconv.Itoa(v.pass(file))
}

// board gives the arguments that fix the virtual hardware. A snapshot restores
// only onto the same ones.
func (b *Backend) board(size rig.Size) []string {
	accel, cpu := "kvm", "host"
	if b.config.Accelerator == TCG {
		// The default translation cache of 1 GB would outweigh the guest.
		accel = fmt.Sprintf("tcg,thread=multi,tb-size=%d", min(size.MemoryMB/4, 512))
		// These are quick in silicon and slow to emulate: deeper page tables,
		// copying a byte at a time, and switches of protection.
		cpu = "max,la57=off,erms=off,fsrm=off,smap=off,pku=off,mpx=off"
	}
	return []string{
		"-nodefaults", "-no-user-config", "-display", "none", "-no-reboot",
		"-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny",
		"-machine", "microvm,memory-backend=ram,x-option-roms=off,rtc=on,mem-merge=off,dump-guest-core=off",
		"-accel", accel, "-cpu", cpu,
		"-smp", strconv.Itoa(size.VCPUs), "-m", strconv.Itoa(size.MemoryMB),
		"-global", "virtio-mmio.force-legacy=off",
		"-serial", "stdio",
	}
}

// devices are a rig's hardware, on the back ends that start and attachDisk name.
var devices = []string{
	"-device", "virtio-blk-device,drive=disk,werror=report,rerror=report",
	"-device", fmt.Sprintf("virtio-net-device,netdev=link,mac=%s,host_mtu=%d", egressdns.GuestMAC, egressdns.MTU),
	"-device", "virtio-balloon-device,free-page-reporting=on",
}

func (i *image) agentBoot() guest.Boot {
	return guest.Boot{
		Address: egressdns.GuestPrefix, Gate: egressdns.GateIP, GateMAC: egressdns.GateMAC,
		Root: "/dev/vda", PrivatePorts: i.spec.Pack.Recipe.PrivatePorts, DivertLoopback: i.spec.Pack.Recipe.DivertLoopback,
	}
}

func (b *Backend) kernelOptions() []string {
	options := []string{
		"console=ttyS0", "quiet", "panic=-1", "reboot=t", "pci=off", "i8042.noaux", "cryptomgr.notests",
		// Huge pages would turn each first write into 2 MB of private memory.
		"transparent_hugepage=madvise",
		// Freed blocks from 32 KB up go back to the host; the default is 2 MB.
		"page_reporting.page_reporting_order=3",
	}
	if b.config.Accelerator == TCG {
		// An emulator does not speculate, and its timers slip when the host is busy.
		options = append(options, "mitigations=off", "tsc=reliable", "no_timer_check", "nowatchdog")
		// It also translates a program anew for each address that it is loaded at.
		options = append(options, "norandmaps")
	}
	return options
}

func (b *Backend) kernelCommandLine(h host, boot guest.Boot) string {
	options := b.kernelOptions()
	if b.config.Accelerator == TCG {
		options = append(options, fmt.Sprintf("tsc_early_khz=%d", h.clockKHz))
	}
	return strings.Join(options, " ") + " -- " + strings.Join(boot.Argv(), " ")
}

// attachMemory backs the guest's RAM with file: shared to fill it for a
// snapshot, private to clone it.
func (v *invocation) attachMemory(size rig.Size, file *os.File, shared bool) {
	if file == nil {
		v.add("-object", fmt.Sprintf("memory-backend-ram,id=ram,size=%dM", size.MemoryMB))
		return
	}
	v.add("-object", fmt.Sprintf("memory-backend-file,id=ram,size=%dM,mem-path=%s,share=%s", size.MemoryMB, v.passByPath(file), onOff(shared)))
}

// attachDisk stacks qcow2 layers on a base. Only the last takes writes.
func (v *invocation) attachDisk(base *os.File, baseFormat string, layers ...*os.File) {
	backing := ""
	for i, file := range append([]*os.File{base}, layers...) {
		name, format, top := fmt.Sprintf("layer%d", i), baseFormat, i == len(layers)
		if i > 0 {
			format = "qcow2,backing=" + backing
		}
		if top {
			name, v.disk = "disk", file
		}
		fd := v.pass(file)
		v.add("-add-fd", fmt.Sprintf("fd=%d,set=%d", fd, fd))
		// Discards must stay ignored: hole punching does nothing in a clone.
		v.add("-blockdev", fmt.Sprintf(
			"node-name=%s,driver=%s,read-only=%s,discard=ignore,cache.no-flush=on,file.driver=file,file.locking=off,file.filename=/dev/fdset/%d",
			name, format, onOff(!top), fd))
		backing = name
	}
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}
