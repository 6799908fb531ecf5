package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cavaliergopher/cpio"
	"github.com/prometheus/procfs"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/shim/pack"
)

type startCmd struct{ named }

func (c *startCmd) Run() error {
	r, err := c.load()
	if err != nil {
		return err
	}
	storage := c.path("storage.raw")
	format := pack.Tool{Argv: []string{"mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", storage, fmt.Sprint(r.Create.Storage, "G")}}
	if err := errors.Join(format.Run(context.Background()), c.writeInitramfs()); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	args, err := qemuArgs(r.Create, filepath.Join(filepath.Dir(self), "vmlinuz"))
	if err != nil {
		return err
	}
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	qemu, bridge := exec.Command("qemu-system-x86_64", args...), exec.Command(self, "_bridge", "--name", c.Name)
	qemu.ExtraFiles, qemu.SysProcAttr = []*os.File{os.NewFile(uintptr(ends[0]), "")}, &syscall.SysProcAttr{Setpgid: true}
	if err := qemu.Start(); err != nil {
		return err
	}
	r.PID = qemu.Process.Pid
	bridge.ExtraFiles, bridge.SysProcAttr = []*os.File{os.NewFile(uintptr(ends[1]), "")}, &syscall.SysProcAttr{Setpgid: true, Pgid: r.PID}
	if err := errors.Join(c.save(r), qemu.ExtraFiles[0].Close()); err != nil {
		return err
	}
	// The bridge prints a line once the guest answers.
	ready, err := bridge.StdoutPipe()
	if err == nil {
		err = bridge.Start()
	}
	if err == nil {
		_, err = ready.Read(make([]byte, 1))
	}
	if err != nil {
		console, _ := os.ReadFile(c.path("console"))
		return fmt.Errorf("the guest did not start: %w: %s", err, console)
	}
	fmt.Printf("Machine '%s' running (PID: %d)\n", c.Name, r.PID)
	return nil
}

// qemuArgs shows each file of a volume as a disk, which init gives its name.
func qemuArgs(c createCmd, kernel string) ([]string, error) {
	cpus, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, err
	}
	described, err := cpus.CPUInfo()
	if err != nil {
		return nil, err
	}
	options := fmt.Sprintf("console=ttyS0 quiet panic=-1 reboot=t pci=off i8042.noaux cryptomgr.notests mitigations=off norandmaps nowatchdog "+
		"tsc=reliable no_timer_check tsc_early_khz=%.0f page_reporting.page_reporting_order=3 transparent_hugepage=never -- %s", described[0].BogoMips*500, c.ExposeSocket)
	args := strings.Fields(fmt.Sprintf(`-nodefaults -no-user-config -display none -no-reboot -machine microvm,firmware=qboot.rom,x-option-roms=off,rtc=on
		-accel tcg,tb-size=64 -cpu max,la57=off,erms=off,fsrm=off,smap=off -smp %d -m %d -global virtio-mmio.force-legacy=off
		-netdev socket,id=link,fd=3 -device virtio-net-device,netdev=link,mac=%s,host_mtu=%d
		-device virtio-balloon-device,free-page-reporting=on`, c.CPUs, c.Mem, egressdns.GuestMAC, egressdns.MTU))
	disks := 0
	attach := func(file, flags, name string) {
		disks++
		args = append(args, "-drive", fmt.Sprintf("if=none,id=d%d,format=raw,cache=unsafe,file.locking=off,file.filename=%s%s", disks, file, flags),
			"-device", fmt.Sprintf("virtio-blk-device,drive=d%d,serial=%d", disks, disks))
		options += " " + name
	}
	attach(c.path("storage.raw"), "", "/dev/storage")
	for _, volume := range c.Volume {
		parts := strings.Split(volume, ":")
		entries, err := os.ReadDir(parts[0])
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), ".ext4") {
				attach(filepath.Join(parts[0], entry.Name()), ",readonly=on", parts[1]+"/"+entry.Name())
			}
		}
	}
	return append(args, "-serial", "file:"+c.path("console"), "-kernel", kernel, "-initrd", c.path("initramfs"), "-append", options), nil
}

// writeInitramfs takes in the system, and the volumes' files that are not disks.
func (c *startCmd) writeInitramfs() error {
	r, err := c.load()
	if err != nil {
		return err
	}
	file, err := os.Create(c.path("initramfs"))
	if err != nil {
		return err
	}
	defer file.Close()
	archive := cpio.NewWriter(file)
	for _, volume := range slices.Concat([]string{os.Getenv("SMOLVM_AGENT_ROOTFS") + ":"}, r.Create.Volume) {
		parts := strings.Split(volume, ":")
		for _, dir := range []string{filepath.Dir(parts[1]), parts[1]} {
			err = errors.Join(err, archive.WriteHeader(&cpio.Header{Name: "./" + dir, Mode: cpio.TypeDir | 0o755}))
		}
		err = errors.Join(err, fs.WalkDir(os.DirFS(parts[0]), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.HasSuffix(name, ".ext4") {
				return err
			}
			content, err := os.ReadFile(filepath.Join(parts[0], name))
			err = errors.Join(err, archive.WriteHeader(&cpio.Header{Name: "." + parts[1] + "/" + name, Mode: cpio.TypeReg | 0o755, Size: int64(len(content))}))
			if err == nil {
				_, err = archive.Write(content)
			}
			return err
		}))
	}
	return errors.Join(err, archive.Close())
}

type deleteCmd struct {
	named
	// Without it, smolvm asks.
	Force bool `required:""`
}

func (c *deleteCmd) Run() error {
	r, err := c.load()
	if err != nil {
		return err
	}
	for r.PID != 0 && groupLives(r.PID) {
		_ = syscall.Kill(-r.PID, syscall.SIGKILL)
		time.Sleep(10 * time.Millisecond)
	}
	return os.RemoveAll(c.path(""))
}

func groupLives(group int) bool {
	all, _ := procfs.AllProcs()
	return slices.ContainsFunc(all, func(p procfs.Proc) bool {
		stat, err := p.Stat()
		return err == nil && stat.PGRP == group && (stat.State != "Z" || stat.NumThreads > 1)
	})
}
