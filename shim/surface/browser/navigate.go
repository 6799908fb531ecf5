package browser

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/rigs/rigs/shim/devdomain"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

const maxRefusalsNamed = 5

var errSlowLoad = errors.New("the page loads too slowly")

func (a *action) navigate(ctx context.Context, address string) (rig.Result, error) {
	return a.load(ctx, "Navigated.", func(ctx context.Context) error { return a.tab.Navigate(ctx, address) })
}

func (a *action) reload(ctx context.Context, args *rig.ReloadArgs) (rig.Result, error) {
	return a.load(ctx, "Reloaded.", func(ctx context.Context) error { return a.tab.Reload(ctx, args.Hard) })
}

func (a *action) history(ctx context.Context, args *rig.HistoryArgs) (rig.Result, error) {
	summary := "Went forward."
	if args.Delta < 0 {
		summary = "Went back."
	}
	return a.load(ctx, summary, func(ctx context.Context) error { return a.tab.Traverse(ctx, args.Delta) })
}

func (a *action) load(ctx context.Context, summary string, start func(context.Context) error) (rig.Result, error) {
	a.acted = true
	if err := a.awaitLoad(ctx, start); err != nil {
		return rig.Result{}, err
	}
	return a.describePage(ctx, summary)
}

// awaitLoad bounds a wait for a navigation, and explains its failure.
func (a *action) awaitLoad(ctx context.Context, wait func(context.Context) error) error {
	limited, cancel := context.WithTimeoutCause(ctx, loadLimit, errSlowLoad)
	defer cancel()
	a.loads.Add(1)
	err := wait(limited)
	a.loads.Add(-1)
	if errors.Is(err, errSlowLoad) {
		if !a.halt(ctx) {
			return errHung
		}
		return rig.Errorf(rig.ActionFailed, "the page had not loaded after %v and was stopped; the tab shows whatever had arrived", loadLimit)
	}
	failed, ok := errors.AsType[*engine.LoadError](err)
	if !ok {
		return err
	}
	host, port := "", uint64(0)
	if parsed, err := url.Parse(failed.URL); err == nil {
		host = strings.TrimSuffix(strings.ToLower(parsed.Hostname()), ".")
		port, _ = strconv.ParseUint(parsed.Port(), 10, 16)
	}
	missed := a.misses(host)
	if missed != "" {
		missed = "\nThe browser did not reach the conversation's terminal:\n" + missed
	} else if err := devdomain.CheckPort(uint16(port)); err != nil {
		// The guest's own kernel refuses some, so the shim never sees them.
		missed = "\n" + err.Error()
	}
	if refused := a.refusals(host); refused != "" {
		return rig.Errorf(rig.ActionFailed, "the navigation was blocked by the rig's egress allowlist:\n%s%s", refused, missed)
	}
	return rig.Errorf(rig.ActionFailed, "the page did not load:\n%s%s", a.quote(failed.Reason+" "+a.address(failed.URL)), missed)
}

// refusals quotes what the gate refused during the action: for one host, or for
// any if host is empty.
func (a *action) refusals(host string) string {
	var lines []string
	for _, denial := range a.denied() {
		if denial.At.Before(a.started) || host != "" && denial.Name != host || len(lines) == maxRefusalsNamed {
			continue
		}
		name := denial.Name
		if denial.Port != 0 {
			name = fmt.Sprintf("%s:%d", name, denial.Port)
		}
		lines = append(lines, name+": "+denial.Reason)
	}
	if lines == nil {
		return ""
	}
	return a.quote(strings.Join(lines, "\n"))
}

// awaitEffects waits for any navigation that input to a frame has started.
func (a *action) awaitEffects(ctx context.Context, frame engine.Frame) (navigated bool, err error) {
	err = a.awaitLoad(ctx, func(ctx context.Context) (err error) {
		navigated, err = a.tab.Settle(ctx, frame)
		return err
	})
	// The input did happen, so what became of its navigation is a note.
	if failure, ok := errors.AsType[*rig.Error](err); ok {
		a.note("This started a navigation, but %s", failure.Detail)
		return false, nil
	}
	return navigated, err
}

// conclude gives the result of an input, with the page that it led to.
func (a *action) conclude(ctx context.Context, frame engine.Frame, summary string) (rig.Result, error) {
	if a.live {
		return rig.Result{Text: summary}, nil
	}
	navigated, err := a.awaitEffects(ctx, frame)
	if err != nil || !navigated {
		return rig.Result{Text: summary}, err
	}
	return a.describePage(ctx, summary+" The page navigated.")
}

type pageState struct {
	URL    string `json:"url"`
	Title  string `json:"title"`
	Status int    `json:"status"`
}

func (a *action) state(ctx context.Context) (state pageState, err error) {
	err = a.read(ctx, "state", &state)
	return state, err
}

func (a *action) describePage(ctx context.Context, summary string) (rig.Result, error) {
	state, err := a.state(ctx)
	if err != nil {
		return rig.Result{}, err
	}
	data := rig.PageData{Tab: a.journal.number(a.tabID), URL: a.address(state.URL), Status: state.Status}
	if data.Status >= 400 {
		summary += fmt.Sprintf(" The server answered with status %d.", data.Status)
	}
	if refused := a.refusals(""); refused != "" {
		a.note("The rig's egress allowlist refused some of the page's requests:\n%s", refused)
	}
	if missed := a.misses(""); missed != "" {
		a.note("Some of the page's requests did not reach the conversation's terminal:\n%s", missed)
	}
	title := clip(a.secrets.scrub(state.Title), maxTitleBytes)
	return rig.Result{Text: summary + "\n" + rig.Fence("url: "+data.URL+"\ntitle: "+title), Data: data}, nil
}
