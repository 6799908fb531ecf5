package browser

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

const (
	// launchLimit allows for emulation on a busy host.
	launchLimit = 5 * time.Minute
	launchPoll  = 50 * time.Millisecond
	// launchPath records the browser's process, and the machine that started it.
	// On any other machine the browser is a clone.
	launchPath    = engine.StateDir + "/launch"
	machineIDPath = "/etc/machine-id"
	maxRecord     = 256
)

func (d *driver) readRecord(ctx context.Context, path string) (string, error) {
	var text strings.Builder
	_, err := d.guest.ReadFile(ctx, guest.ReadRequest{Path: path, Limit: maxRecord}, &text)
	return text.String(), err
}

// process gives the id of the browser that was started last.
func (d *driver) process(ctx context.Context) (string, error) {
	record, err := d.readRecord(ctx, launchPath)
	process, _, _ := strings.Cut(record, " ")
	return process, err
}

// launch starts the browser and connects to it, on the home page.
func (d *driver) launch(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, launchLimit, errors.New("it did not start in time"))
	defer cancel()
	process, err := d.startProcess(ctx)
	if err == nil {
		err = d.awaitBrowser(ctx, process, d.connect)
	}
	if err == nil {
		err = d.trustRoots(ctx)
	}
	if err == nil {
		err = d.tab.Navigate(ctx, engine.HomeURL)
	}
	if err != nil {
		return fmt.Errorf("start the browser: %w", err)
	}
	d.seeded = true
	return nil
}

func (d *driver) startProcess(ctx context.Context) (string, error) {
	files := map[string]string{engine.HomePath: homePage}
	maps.Copy(files, d.setup.Files)
	for path, content := range files {
		if _, err := d.guest.WriteFile(ctx, path, strings.NewReader(content)); err != nil {
			return "", err
		}
	}
	argv := append(guest.Bash(`mkdir -p "$0" "$1" && exec "${@:2}"`), engine.DownloadDir, engine.DropDir)
	process, err := d.guest.Start(ctx, guest.Command{Argv: append(argv, d.setup.Argv...), Env: d.setup.Env})
	if err != nil {
		return "", err
	}
	machine, err := d.readRecord(ctx, machineIDPath)
	if err == nil {
		_, err = d.guest.WriteFile(ctx, launchPath, strings.NewReader(process+" "+machine))
	}
	return process, err
}

// awaitBrowser connects once the browser listens, or says why it never will.
func (d *driver) awaitBrowser(ctx context.Context, process string, connect func(context.Context) error) error {
	var said []byte
	for offset := int64(0); ; {
		refusal := connect(ctx)
		if refusal == nil {
			return nil
		}
		output, err := d.guest.Output(ctx, guest.OutputRequest{ID: process, Offset: offset, Wait: launchPoll})
		if err != nil {
			return errors.Join(err, refusal)
		}
		offset, said = output.NextOffset, append(said, output.Stderr...)
		if said = said[max(0, len(said)-maxQuoteBytes):]; output.Exit != nil {
			return fmt.Errorf("it exited with code %d: %q", output.Exit.Code, said)
		}
	}
}

// connect takes control of the running browser and its first tab.
func (d *driver) connect(ctx context.Context) error {
	return d.connectThen(ctx, func(tabs []engine.TabInfo) error { return d.show(ctx, tabs[0].ID) })
}

// connectThen leaves it to choose to make a tab the current one.
func (d *driver) connectThen(ctx context.Context, choose func([]engine.TabInfo) error) error {
	browser, err := d.engine.Connect(ctx, engine.Host{Guest: d.guest, Events: d.journal, Script: pageScript})
	if err != nil {
		return err
	}
	d.mu.Lock()
	d.browser = browser
	d.mu.Unlock()
	tabs, err := browser.Tabs(ctx)
	if err == nil && len(tabs) == 0 {
		err = errors.New("the browser has no tab")
	}
	if err == nil {
		d.journal.adopt(tabs)
		err = choose(tabs)
	}
	if err != nil {
		return errors.Join(err, browser.Close())
	}
	return nil
}

// trustRoots waits for a machine that is past its snapshot, which other data
// directories share.
func (d *driver) trustRoots(ctx context.Context) error {
	for root, rest := pem.Decode(d.roots); root != nil; root, rest = pem.Decode(rest) {
		if err := d.browser.Trust(ctx, root); err != nil {
			return fmt.Errorf("trust a certificate authority: %w", err)
		}
	}
	return nil
}

// restart ends the browser, with its tabs, and starts it again.
func (d *driver) restart(ctx context.Context) error {
	if d.browser != nil {
		_ = d.browser.Close() // it may be gone already
	}
	process, err := d.process(ctx)
	if err == nil {
		err = d.guest.Kill(ctx, process)
	}
	// The agent forgets a process that ended long ago.
	if err != nil && rig.AsError(err, "").Field != "process_id" {
		return fmt.Errorf("stop the browser: %w", err)
	}
	d.journal.forgetTabs()
	return d.launch(ctx)
}

// reseed gives a cloned browser randomness of its own.
func (d *driver) reseed(ctx context.Context) error {
	record, recordErr := d.readRecord(ctx, launchPath)
	machine, machineErr := d.readRecord(ctx, machineIDPath)
	if err := errors.Join(recordErr, machineErr); err != nil || strings.HasSuffix(record, " "+machine) {
		d.seeded = err == nil
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, launchLimit)
	defer cancel()
	err := d.browser.Reseed(ctx)
	if errors.Is(err, engine.ErrRestart) {
		d.journal.renumber()
		return d.restart(ctx)
	}
	d.seeded = err == nil
	return err
}
