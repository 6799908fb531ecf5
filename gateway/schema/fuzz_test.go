package schema_test

import (
	"testing"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func FuzzRefusalsNameTheirField(f *testing.F) {
	f.Add(`{"surface":"terminal","egress":{"allow":["a.example"],"deny":[]},"labels":{"a":"b"},"exec":"true"}`)
	f.Add(`{"surface":"browser","egress":[1],"image":{}}`)
	f.Add(`{"idle_s":{"terminal":1},"log_commands":true,"product_site":""}`)
	f.Add(`{"type":"resize","cols":1,"rows":1,"code":0}`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, into := range []any{
			new(schema.OpenRequest), new(schema.Egress), new(schema.LinkRequest), new(schema.TokenRequest),
			new(schema.WorkspaceRequest), new(schema.SettingsChange), new(schema.TerminalMessage),
		} {
			if err := rig.Decode([]byte(body), into); err != nil && rig.AsError(err, "").Field == "" {
				t.Errorf("%T: %v names no field", into, err)
			}
		}
	})
}
