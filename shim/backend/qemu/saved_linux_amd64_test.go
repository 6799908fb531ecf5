package qemu

import (
	"bytes"
	"encoding/hex"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/rig"
)

// The values in this file are those of machines that users have saved. Add to
// them, and never change one.

func backendOn(t *testing.T, accelerator Accelerator, h host) *Backend {
	b := New(Config{Accelerator: accelerator, Packs: pack.NewStore(t.TempDir()), RunDir: t.TempDir()})
	b.host = func() (host, error) { return h, nil }
	return b
}

func TestTheHardwareOfSavedMachinesStaysAsItIs(t *testing.T) {
	for accelerator, processor := range map[Accelerator]string{
		TCG: "-accel tcg,thread=multi,tb-size=128 -cpu max,la57=off,erms=off,fsrm=off,smap=off,pku=off,mpx=off",
		KVM: "-accel kvm -cpu host",
	} {
		i := &image{backend: backendOn(t, accelerator, host{})}
		i.spec.Pack.Recipe.InputDevices = true
		got := slices.Concat(i.backend.board(rig.Size{MemoryMB: 512, VCPUs: 2}), i.devices(), i.agentBoot().Argv())
		want := strings.Fields(`-nodefaults -no-user-config -display none -no-reboot ` + strings.Join(sandboxArgs, " ") + `
			-machine microvm,memory-backend=ram,firmware=qboot.rom,x-option-roms=off,rtc=on,pit=off,mem-merge=off,dump-guest-core=off ` + processor + `
			-smp 2 -m 512 -global virtio-mmio.force-legacy=off -serial stdio
			-device virtio-blk-device,drive=disk,werror=report,rerror=report
			-device virtio-net-device,netdev=link,mac=52:54:00:00:02:0f,host_mtu=65000,guest_announce=off
			-device virtio-balloon-device,free-page-reporting=on -device virtio-keyboard-device -device virtio-tablet-device
			address=10.0.2.15/24 gate=10.0.2.2 gate-mac=52:54:00:00:02:02 root-disk=/dev/vda`)
		if accelerator == TCG {
			want = append(want, "emulated")
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("if a guest can tell, raise boardVersion, and keep the old hardware for the machines that were saved on it:\n%s", diff)
		}
	}
}

func TestASavedMachineOutlastsChangesToItsHost(t *testing.T) {
	const flags = "fpu sse2 avx2 rtm md_clear"
	before := host{version: "version 7.2.22", model: "Xeon", flags: strings.Fields(flags), clockKHz: 2_600_000}
	saved := backend.Needs{
		Backend: "qemu-kvm", Hypervisor: "7.2", Board: 1, Processor: "Xeon", Instructions: "avx2 rtm", ClockKHz: 2_600_000,
		BaseFormat: "raw", DiskBytes: 1 << 30,
	}
	if offer, err := backendOn(t, KVM, before).offer(); err != nil || offer.Instructions != saved.Instructions {
		t.Errorf("the host offers %+v: %v", offer, err)
	}
	for name, c := range map[string]struct {
		change  func(*host)
		refusal string
	}{
		"a reboot":           {change: func(h *host) { h.clockKHz -= 2000 }},
		"a later kernel":     {change: func(h *host) { h.flags = strings.Fields("fpu sse2 avx2 rtm avx_vnni ibpb_exit_to_user") }},
		"a later QEMU":       {change: func(h *host) { h.version = "version 10.0.2" }},
		"an earlier QEMU":    {func(h *host) { h.version = "version 7.1.0" }, "upgrade its QEMU"},
		"fewer instructions": {func(h *host) { h.flags = strings.Fields("fpu sse2 avx2 md_clear") }, `"rtm"`},
		"another model":      {func(h *host) { h.model = "EPYC" }, `"Xeon"`},
	} {
		after := before
		c.change(&after)
		err := backendOn(t, KVM, after).CanRun(saved)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("after %s: got %v, want %q", name, err, c.refusal)
		}
	}
}

func TestTheFirstFormatOfFilesIsRead(t *testing.T) {
	const end = "0000000000000000 0000000000000000"
	stream, err := hex.DecodeString(strings.ReplaceAll(
		"0000000000000001 0000000000000000 0000000000000001 73"+end+
			"0000000000100000 0000000000001000 0000000000000001 6d"+end+
			"01 0000000000000002 0000000000000000 0000000000000002 6c31"+end, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	c := &capture{origin: origin{image: &image{backend: backendOn(t, TCG, host{}), diskBytes: 1 << 20}}}
	c.image.spec.Size.MemoryMB = 1
	defer c.Close()
	if err := c.read(bytes.NewReader(stream)); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, p := range append(parts{c.state, c.memory}, c.layers...) {
		content, err := io.ReadAll(io.NewSectionReader(p, 0, 1<<20))
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, string(bytes.TrimRight(content, "\x00")))
	}
	if diff := cmp.Diff([]string{"s", strings.Repeat("\x00", 4096) + "m", "l1"}, got); diff != "" {
		t.Error(diff)
	}
}
