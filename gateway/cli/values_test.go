package cli

import "testing"

func TestMegabytes(t *testing.T) {
	for text, want := range map[string]Megabytes{
		"512": 512, "512MB": 512, "12GB": 12288, "1.5 gib\r\n": 1536, "2G": 2048,
		"": 0, "0": 0, "-1GB": 0, "12B": 0, "lots": 0, "9EB": 0, "NaN": 0,
	} {
		var got Megabytes
		if err := got.UnmarshalText([]byte(text)); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gave %d, %v; want %d", text, got, err, want)
		}
	}
}

func TestSeconds(t *testing.T) {
	for text, want := range map[string]Seconds{"90": 90, "0.5": 0.5, "1m30s": 90, "2H\n": 7200, "": 0, "0": 0, "-1s": 0, "soon": 0, "1h30": 0, "7d": 604800, "1h1d": 0} {
		var got Seconds
		if err := got.UnmarshalText([]byte(text)); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gave %g, %v; want %g", text, got, err, want)
		}
	}
}
