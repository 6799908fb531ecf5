package guest

import (
	"net"
	"net/netip"
	"reflect"
	"strings"
	"testing"
)

func TestBootRoundTrip(t *testing.T) {
	gate := netip.MustParseAddr("192.0.2.1")
	for _, want := range []Boot{
		{Probe: true},
		{Gate: gate},
		{Gate: gate, Emulated: true},
		{Address: netip.MustParsePrefix("192.0.2.2/24"), Gate: gate, GateMAC: net.HardwareAddr{2, 0, 0, 0, 0, 1}, Root: "/dev/vda"},
	} {
		got, err := ParseBoot(append([]string{"nokaslr"}, want.Argv()...))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
}

func TestBootRefusals(t *testing.T) {
	for line, want := range map[string]string{
		"":                                  "gate is required",
		"gate=nowhere":                      "parse gate=nowhere",
		"gate=192.0.2.1 root-disk=/dev/vda": "needs address",
	} {
		if _, err := ParseBoot(strings.Fields(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", line, err, want)
		}
	}
}

func FuzzParseBoot(f *testing.F) {
	f.Add("address=192.0.2.2/24 gate=192.0.2.1 gate-mac=02:00:00:00:00:01 root-disk=/dev/vda probe")
	f.Fuzz(func(t *testing.T, line string) {
		first, err := ParseBoot(strings.Fields(line))
		if err != nil {
			return
		}
		if second, err := ParseBoot(first.Argv()); err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v came back as %+v, %v", first, second, err)
		}
	})
}
