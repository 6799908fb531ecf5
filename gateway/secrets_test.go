package gateway_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

func (p *peer) setSecrets(_ context.Context, request link.SetSecretsRequest, _ *wire.Stream) (wire.None, error) {
	return locked(p, func() wire.None { p.secrets = request.Secrets; return wire.None{} }), nil
}

func (p *peer) lentValues() (values []string) {
	for _, secret := range locked(p, func() []link.Secret { return p.secrets.Lent }) {
		values = append(values, secret.Value)
	}
	return values
}

func TestAnUndeliveredSecretChangeFailsAndArrivesLater(t *testing.T) {
	w := newWorld(t)
	w.admin.do("POST /v1/secrets", `{"name":"forge","value":"the-first-value","hosts":"forge.test","env":"TOKEN"}`).is(201)
	w.admin.do("POST /v1/rigs", `{"surface":"browser","secrets":["forge"]}`).refused(400, rig.Invalid, "secrets")
	w.admin.do("POST /v1/rigs", terminalWith(`"secrets":["forge"],"env":{"TOKEN":"mine"}`)).refused(400, rig.Invalid, "secrets")
	w.admin.do("PATCH /v1/secrets/forge", `{"hosts":["thief.test"]}`).refused(400, rig.Invalid, "hosts")
	lent, other := w.admin.open(`"secrets":"forge"`), w.admin.open("")
	same(t, w.peer.opens()[0].Secrets.Lent[0].Value, "the-first-value")

	w.peer.stop()
	w.admin.do("PATCH /v1/secrets/forge", `{"value":"the-second-value"}`).refused(503, rig.Unavailable, "")
	w.peer.start()
	w.peer.roll()
	same(t, w.peer.lentValues(), []string{"the-second-value"})

	w.peer.stop()
	for range 2 {
		w.admin.do("DELETE /v1/secrets/forge", "").refused(503, rig.Unavailable, "")
	}
	w.peer.start()
	w.peer.roll()
	same(t, w.peer.lentValues(), nil)
	var rows []string
	for _, row := range append(w.admin.log(lent), w.admin.log(other)...) {
		rows = append(rows, fmt.Sprint(row.Principal, " ", row.Action, " ", row.Args["name"], " ", row.Outcome))
	}
	const deleted = "human:admin delete_secret forge unavailable"
	same(t, rows, []string{"human:admin change_secret forge unavailable", deleted, deleted})
	if stored := w.stored(); strings.Contains(stored, "-value") {
		t.Errorf("Redis was sent a value:\n%s", stored)
	}
}
