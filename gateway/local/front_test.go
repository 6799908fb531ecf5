package local_test

import (
	"strings"
	"testing"

	"github.com/rigs/rigs/gateway/local"
)

func TestListenRefusals(t *testing.T) {
	for _, test := range []struct {
		front local.Front
		want  string
	}{
		{local.Front{Address: ":0"}, "plain HTTP"},
		{local.Front{Address: "0.0.0.0:0"}, "plain HTTP"},
		{local.Front{Address: "[::]:0", PublicURL: "http://rigs.example"}, "plain HTTP"},
		{local.Front{Address: "127.0.0.1:0", PublicURL: "rigs.example"}, "--public-url"},
		{local.Front{Address: "127.0.0.1:0", TLSKey: "key.pem"}, "together"},
		{local.Front{Address: "7900"}, "HOST:PORT"},
	} {
		if _, err := test.front.Listen(); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v gave %v, want an error with %q", test.front, err, test.want)
		}
	}
}

func TestListenBehindAProxy(t *testing.T) {
	front := local.Front{Address: "0.0.0.0:0", PublicURL: "https://rigs.example"}
	listener, err := front.Listen()
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if got := front.URL(listener); !strings.HasPrefix(got, "http://127.0.0.1:") {
		t.Errorf("local clients are sent to %s", got)
	}
}
