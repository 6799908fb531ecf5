package browsertest

import (
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	"golang.org/x/crypto/cryptobyte"
)

const keyShareExtension = 51

// testClones restores two machines from one snapshot. Each does the same things
// in the same order, so only fresh randomness can set them apart.
func testClones(t *testing.T, f *fleet) {
	seen := map[string]bool{}
	for clone := range 2 {
		t.Run(fmt.Sprint("clone-", clone), func(t *testing.T) {
			c := f.open(t)
			values := c.firstHandshake()
			c.show(`<script>first = [Math.random(), crypto.getRandomValues(new Uint32Array(4)).join()]</script>`)
			values["Math.random"], values["crypto.getRandomValues"] = c.eval("first[0]"), c.eval("first[1]")
			for name, value := range values {
				if seen[value] {
					t.Errorf("both clones have the %s %.80s", name, value)
				}
				seen[value] = true
			}
			// An emulator is slowest at what it has not done before, so one clone does all the rest.
			if clone == 1 {
				c.portsAreClosed()
				c.trustsDevDomains()
				testWake(c)
				t.Run("forks", func(t *testing.T) { testForks(c.lend(t)) })
			}
		})
	}
}

func testWake(c *client) {
	const parked = 3 * time.Second
	if err := c.machine.Pause(c.Context()); err != nil {
		c.Fatal(err)
	}
	time.Sleep(parked)
	if err := c.machine.Wake(c.Context()); err != nil {
		c.Fatal(err)
	}
	c.is(fmt.Sprintf("Date.now() > %d", time.Now().Add(-parked/2).UnixMilli()), "true")
}

// firstHandshake gives the random parts of the browser's first TLS ClientHello.
func (c *client) firstHandshake() map[string]string {
	listener, err := new(net.ListenConfig).Listen(c.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		c.Fatal(err)
	}
	defer listener.Close()
	hellos := make(chan []byte, 1)
	go func() {
		defer close(hellos)
		defer listener.Close()
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		header := make([]byte, 5)
		if _, err := io.ReadFull(conn, header); err == nil {
			record, _ := io.ReadAll(io.LimitReader(conn, int64(header[3])<<8|int64(header[4])))
			hellos <- record
		}
	}()
	host := fmt.Sprint(siteHost, ":", listener.Addr().(*net.TCPAddr).Port)
	c.allow(host)
	c.refused("did not load", "navigate", "url", "https://"+host)
	_ = listener.Close()

	hello := cryptobyte.String(<-hellos)
	var random []byte
	var skipped, extensions, body cryptobyte.String
	ok := hello.Skip(6) && hello.ReadBytes(&random, 32) && hello.ReadUint8LengthPrefixed(&skipped) &&
		hello.ReadUint16LengthPrefixed(&skipped) && hello.ReadUint8LengthPrefixed(&skipped) && hello.ReadUint16LengthPrefixed(&extensions)
	for kind := uint16(0); ok && kind != keyShareExtension; {
		ok = extensions.ReadUint16(&kind) && extensions.ReadUint16LengthPrefixed(&body)
	}
	if !ok || len(body) < 32 {
		c.Fatal("the browser sent no ClientHello with a key share")
	}
	// The end is a real key's; the start may be a made-up group.
	return map[string]string{"TLS client random": hex.EncodeToString(random), "TLS key share": hex.EncodeToString(body[len(body)-32:])}
}
