package tools

import (
	"context"
	"strings"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

var rigProfile = declare("rig_profile", "Save a browser's sign-ins (cookies and storage) under a name, or list or delete what was saved. "+
	"To start signed in, pass the name as profile on the first browser_use call.", rig.ControlClasses, manageProfiles)

type profileArgs struct {
	Action  string `json:"action" required:"true" enum:"save list delete"`
	Name    string `json:"name" min:"1" max:"128" doc:"For save and delete."`
	RigID   string `json:"rig_id" min:"1" max:"64" doc:"For save: a browser's id from rig_list."`
	Replace bool   `json:"replace" doc:"For save: overwrite an agent's profile of that name."`
}

func manageProfiles(ctx context.Context, c *call, args *profileArgs) (any, error) {
	switch {
	case args.Action == "list":
		return c.rigs.Profiles(ctx, c.Caller)
	case args.Name == "":
		return nil, rig.FieldError("name", "is required for %s", args.Action)
	case args.Action == "delete":
		return map[string]string{"deleted": args.Name}, c.rigs.DeleteProfile(ctx, c.Caller, args.Name)
	case args.RigID == "":
		return nil, rig.FieldError("rig_id", "is required for save")
	}
	request := schema.ProfileRequest{Name: args.Name, Replace: args.Replace}
	if err := request.Validate(); err != nil {
		return nil, err
	}
	record, err := c.rigs.SaveProfile(context.WithoutCancel(ctx), c.Caller, strings.ToLower(strings.TrimSpace(args.RigID)), request, c.Attempt)
	return record.Profile, err
}

// checkProfile refuses a profile that the rig was not opened with.
func (u *using) checkProfile(ctx context.Context, has string) error {
	if u.where.Profile == "" {
		return nil
	}
	record, err := u.rigs.Profile(ctx, u.Caller, u.where.Profile)
	if err == nil && record.ID != has {
		err = rig.FieldError("profile", "applies only as a browser opens, and %s is already open without it; close that with rig_close first", u.answer.RigID)
	}
	return err
}
