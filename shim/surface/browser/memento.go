package browser

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// reattachLimit is how long a running browser gets to take a new connection.
const reattachLimit = 4 * hangLimit

var (
	_ surface.Rememberer = (*driver)(nil)
	_ surface.Reattacher = Surface{}
)

// memento is what a driver knows that its browser does not. It is a stored format.
type memento struct {
	Tabs       []tabMemento `json:"tabs"`
	LastNumber int          `json:"last_number"`
	// LastRef keeps an old ref from ever naming another element.
	LastRef  int         `json:"last_ref"`
	Viewport rig.Display `json:"viewport"`
	// Unused is set if the browser still has the randomness of its template.
	Unused bool `json:"unused"`
	// Roots is a digest of the authorities that it trusts.
	Roots []byte `json:"roots"`
	// Passwords must stay hidden. They need not be whole characters.
	Passwords        [][]byte `json:"passwords"`
	PrivateClipboard bool     `json:"private_clipboard"`
	// Origins are those that a profile of it must cover.
	Origins []string `json:"origins"`
	// Brought names the databases that each has from a profile.
	Brought map[string][]string `json:"brought"`
	RanCode bool                `json:"ran_code"`
	Forked  bool                `json:"forked"`
}

type tabMemento struct {
	ID     string `json:"id"`
	Number int    `json:"number"`
	Used   int    `json:"used"`
}

func (d *driver) rootsDigest() []byte { return new(sha256.Sum256(d.roots))[:] }

// Remember implements surface.Rememberer.
func (d *driver) Remember() ([]byte, error) {
	m := memento{Viewport: d.display(), Passwords: d.secrets.all(), PrivateClipboard: d.privateClipboard.Load()}
	m.Origins, m.Brought = d.journal.visitedOrigins(), d.journal.broughtDatabases()
	m.RanCode, m.Forked = d.ranCode.Load(), d.forked
	if err := d.journal.remember(&m); err != nil {
		return nil, err
	}
	d.refs.mu.Lock()
	m.LastRef = d.refs.last
	d.refs.mu.Unlock()
	// Its holder may be waiting for the paused machine. The copy then assumes the
	// safer thing: pages to keep, and authorities to trust.
	select {
	case d.steering <- struct{}{}:
		m.Unused, m.Roots = !d.seeded, d.rootsDigest()
		d.steering.release()
	default:
	}
	return json.Marshal(m)
}

// Reattach implements surface.Reattacher.
func (s Surface) Reattach(ctx context.Context, machine surface.Machine, stored []byte, forked bool) (surface.Driver, error) {
	var m memento
	if err := json.Unmarshal(stored, &m); err != nil {
		return nil, fmt.Errorf("read the browser's saved state: %w", err)
	}
	if len(m.Tabs) > maxTabs || len(m.Passwords) > 2*maxSecrets+1 || m.Viewport.Width <= 0 || m.Viewport.Height <= 0 {
		return nil, errors.New("the browser's saved state is not valid")
	}
	d := newDriver(s.Engine, machine)
	d.roots, d.viewport, d.seeded, d.refs.last = s.Roots, m.Viewport, !m.Unused, m.LastRef
	d.privateClipboard.Store(m.PrivateClipboard)
	d.ranCode.Store(m.RanCode)
	d.forked = forked || m.Forked
	for _, password := range m.Passwords {
		d.secrets.add(string(password))
	}
	d.journal.recall(m.Tabs, m.LastNumber)
	d.journal.visited(m.Origins...)
	for origin, databases := range m.Brought {
		d.journal.bring(origin, databases...)
	}

	err := d.rejoin(ctx)
	switch {
	case err != nil && ctx.Err() == nil:
		// It had died, as its own driver would have found at the next action.
		err = d.restart(ctx)
		d.journal.report("The browser had crashed or stopped answering, and was restarted on its home page. Its tabs are gone.")
	case err == nil && d.seeded:
		err = d.renew(ctx, !slices.Equal(m.Roots, d.rootsDigest()))
	}
	if err != nil {
		return nil, fmt.Errorf("attach to the browser: %w", err)
	}
	return d, nil
}

// rejoin connects to the running browser, on the tab that was current.
func (d *driver) rejoin(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, reattachLimit)
	defer cancel()
	connect := func(ctx context.Context) error {
		return d.connectThen(ctx, func(tabs []engine.TabInfo) error {
			d.journal.keepOnly(tabs)
			// A page that hangs is for the next action to meet.
			if err := promptlyDo(ctx, func(ctx context.Context) error { return d.show(ctx, d.journal.lastUsed()) }); d.tab == nil {
				return err
			}
			return nil
		})
	}
	if connect(ctx) == nil {
		return nil
	}
	process, err := d.process(ctx)
	if err != nil {
		return err
	}
	return d.awaitBrowser(ctx, process, connect)
}

// renew does for a used browser what begin does for a new one, and spares its pages.
func (d *driver) renew(ctx context.Context, otherRoots bool) (err error) {
	if otherRoots {
		err = d.trustRoots(ctx)
	}
	// What stirs later documents can end with the connection, so a fork that wakes needs it again.
	if d.forked && err == nil {
		err = promptlyDo(ctx, d.stir)
	}
	return err
}

func (j *journal) remember(m *memento) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	// Chromium lets only the connection that saw a dialog open answer it.
	if len(j.dialogs) > 0 {
		return rig.Errorf(rig.ActionFailed, "a dialog is open, which a copy of the browser could not answer; answer it first")
	}
	for id, record := range j.tabs {
		m.Tabs = append(m.Tabs, tabMemento{ID: id, Number: record.number, Used: record.used})
	}
	m.LastNumber = j.lastNumber
	return nil
}

func (j *journal) recall(tabs []tabMemento, lastNumber int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lastNumber = lastNumber
	for _, tab := range tabs {
		j.tabs[tab.ID] = &tabRecord{number: tab.Number, used: max(0, tab.Used)}
		j.uses = max(j.uses, tab.Used)
	}
}

// keepOnly forgets the tabs that closed before the driver heard of it.
func (j *journal) keepOnly(open []engine.TabInfo) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for id := range j.tabs {
		if !slices.ContainsFunc(open, func(tab engine.TabInfo) bool { return tab.ID == id }) {
			j.forgetLocked(id)
		}
	}
}

// all gives the passwords in a form that add takes.
func (s *secrets) all() (passwords [][]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, spellings := range s.spellings {
		passwords = append(passwords, []byte(spellings[0]))
	}
	for _, short := range append(slices.Clone(s.short), s.unfinished) {
		if short != "" {
			passwords = append(passwords, []byte(short))
		}
	}
	return passwords
}
