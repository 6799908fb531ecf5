package browser

import (
	"context"
	"errors"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

func (a *action) answer(ctx context.Context, dialog openDialog, accept bool, text *string) error {
	return promptlyDo(ctx, func(ctx context.Context) error {
		tab, err := a.browser.Tab(ctx, dialog.tab)
		if err != nil {
			return err
		}
		return tab.Answer(ctx, accept, text)
	})
}

func (a *action) answerDialog(ctx context.Context, args *rig.DialogArgs) (rig.Result, error) {
	dialog, open := a.journal.takeDialog()
	if !open {
		return rig.Result{}, rig.Errorf(rig.ActionFailed, "no dialog is open")
	}
	if args.Text != nil && *args.Text != "" && dialog.Kind != "prompt" {
		a.journal.DialogOpened(dialog.tab, dialog.Dialog)
		return rig.Result{}, rig.FieldError("text", "applies only to a prompt")
	}
	if err := a.answer(context.WithoutCancel(ctx), dialog, args.Accept, args.Text); err != nil {
		return rig.Result{}, err
	}
	summary := "Dismissed the dialog."
	if args.Accept {
		summary = "Accepted the dialog."
	}
	watched, stop := a.journal.watch(ctx, a.tabID)
	defer stop()
	result, err := a.conclude(watched, engine.Top, summary)
	if errors.Is(err, errDialog) || errors.Is(err, errTabClosed) {
		return rig.Result{Text: summary}, a.follow(ctx)
	}
	return result, err
}

// dismissDialog clears the way for a navigation.
func (a *action) dismissDialog(ctx context.Context) error {
	dialog, open := a.journal.takeDialog()
	if !open {
		return nil
	}
	a.note("The open dialog (%s) was dismissed first.", dialog.Kind)
	return a.answer(context.WithoutCancel(ctx), dialog, false, nil)
}
