package qemu

import (
	"fmt"
	"os"
	"strconv"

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
// which a confined process may open again.
func (v *invocation) passByPath(file *os.File) string {
	return descriptorDir + strconv.Itoa(v.pass(file))
}

// devices are a rig's hardware, on the back ends that start and attachDisk name.
var devices = append([]string{
	"-device", "virtio-blk-device,drive=disk,werror=report,rerror=report",
	// A restored guest need not announce itself, as the gate knows its address.
	"-device", fmt.Sprintf("virtio-net-device,netdev=link,mac=%s,host_mtu=%d,guest_announce=off", egressdns.GuestMAC, egressdns.MTU),
}, balloonArgs...)

func (i *image) agentBoot() guest.Boot {
	return guest.Boot{
		Address: egressdns.GuestPrefix, Gate: egressdns.GateIP, GateMAC: egressdns.GateMAC,
		Root: "/dev/vda", PrivatePorts: i.spec.Pack.Recipe.PrivatePorts, DivertLoopback: i.spec.Pack.Recipe.DivertLoopback,
		Emulated: i.backend.config.Accelerator == TCG,
	}
}

// attachMemory backs the guest's RAM with file: shared to fill it for a
// snapshot, private to clone it.
func (v *invocation) attachMemory(size rig.Size, file *os.File, shared bool) {
	if file == nil {
		v.add("-object", fmt.Sprintf("memory-backend-ram,id=ram,size=%dM", size.MemoryMB))
		return
	}
	object := fmt.Sprintf("memory-backend-file,id=ram,size=%dM,mem-path=%s,share=%s", size.MemoryMB, v.passByPath(file), onOff(shared))
	if !shared {
		object += cloneOptions
	}
	v.add("-object", object)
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
