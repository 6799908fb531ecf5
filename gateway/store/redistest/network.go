package redistest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	// Password is that of every Node.
	Password  = "the-password-of-this-redis"
	loopback  = "127.0.0.1"
	slotCount = 16384
)

// Network starts servers that speak TLS on loopback, under a private authority.
type Network struct {
	Authority *x509.Certificate

	t         testing.TB
	cert, key string
}

// Node is a Server whose URL is a rediss:// one.
type Node struct {
	*Server
	Address string

	port, busPort string
}

// NewNetwork makes the authority.
func NewNetwork(t testing.TB) *Network {
	t.Helper()
	dir := t.TempDir()
	n := &Network{t: t, cert: filepath.Join(dir, "cert.pem"), key: filepath.Join(dir, "key.pem")}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	n.check(err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "redis"}, IPAddresses: []net.IP{net.ParseIP(loopback)},
		NotBefore: time.Now().Add(-time.Minute), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	n.check(err)
	n.Authority, err = x509.ParseCertificate(cert)
	n.check(err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	n.check(err)
	n.check(os.WriteFile(n.cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600))
	n.check(os.WriteFile(n.key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	return n
}

func (n *Network) check(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

// Start runs a server that is in no cluster.
func (n *Network) Start() *Node { return n.start("no") }

func (n *Network) start(clustered string) *Node {
	n.t.Helper()
	// Redis cannot pick its own ports, and both are held at once so that they differ.
	var ports [2]string
	var held [2]net.Listener
	for i := range held {
		var err error
		held[i], err = net.Listen("tcp", loopback+":0")
		n.check(err)
		ports[i] = strconv.Itoa(held[i].Addr().(*net.TCPAddr).Port)
	}
	n.check(held[0].Close())
	n.check(held[1].Close())
	node := &Node{Address: net.JoinHostPort(loopback, ports[0]), port: ports[0], busPort: ports[1]}
	node.Server = start(n.t, Password, "--masterauth", Password, "--bind", loopback, "--repl-diskless-sync-delay", "0",
		"--tls-port", node.port, "--tls-cert-file", n.cert, "--tls-key-file", n.key, "--tls-ca-cert-file", n.cert,
		"--tls-auth-clients", "no", "--tls-replication", "yes", "--tls-cluster", "yes",
		"--cluster-enabled", clustered, "--cluster-port", node.busPort)
	node.URL = "rediss://:" + Password + "@" + node.Address
	return node
}

// Cluster runs two primaries, and a replica of each.
func (n *Network) Cluster() (primaries, replicas []*Node) {
	n.t.Helper()
	ctx := n.t.Context()
	all := []*Node{n.start("yes"), n.start("yes"), n.start("yes"), n.start("yes")}
	for i, node := range all {
		node.Do("cluster", "set-config-epoch", i+1)
		for _, other := range all[:i] {
			node.Do("cluster", "meet", loopback, other.port, other.busPort)
		}
	}
	primaries, replicas = all[:2], all[2:]
	for i, primary := range primaries {
		primary.Do("cluster", "addslotsrange", i*slotCount/2, (i+1)*slotCount/2-1)
	}
	for i, replica := range replicas {
		id := primaries[i].Client.ClusterMyID(ctx).Val()
		replica.await("know its primary", func() bool { return replica.Client.ClusterReplicate(ctx, id).Err() == nil })
	}
	for _, node := range all {
		node.await("see the whole cluster", func() bool {
			return strings.Contains(node.Client.ClusterInfo(ctx).Val(), "cluster_state:ok") &&
				strings.Count(node.Client.ClusterNodes(ctx).Val(), "slave") == len(replicas)
		})
	}
	return primaries, replicas
}

// Do runs a command that must succeed.
func (n *Node) Do(command ...any) {
	n.t.Helper()
	if err := n.Client.Do(n.t.Context(), command...).Err(); err != nil {
		n.t.Fatalf("%v: %v", command, err)
	}
}

// Follow makes the node a replica.
func (n *Node) Follow(primary *Node) { n.Do("replicaof", loopback, primary.port) }

// CatchUp returns once the node has all that its primary has now.
func (n *Node) CatchUp(primary *Node) {
	n.t.Helper()
	replication := func(of *Node) map[string]string {
		return of.Client.InfoMap(n.t.Context(), "replication").Val()["Replication"]
	}
	want, _ := strconv.Atoi(replication(primary)["master_repl_offset"])
	n.await("catch up", func() bool {
		state := replication(n)
		got, _ := strconv.Atoi(state["slave_repl_offset"])
		return state["master_link_status"] == "up" && got >= want
	})
}

// Freeze stops the process until thaw is called. What it is sent meanwhile runs then.
func (n *Node) Freeze() (thaw func()) {
	// A process that has ended fails the test's next step.
	_ = n.process.Process.Signal(syscall.SIGSTOP)
	return func() { _ = n.process.Process.Signal(syscall.SIGCONT) }
}

func (n *Node) await(what string, done func() bool) {
	n.t.Helper()
	for deadline := time.Now().Add(startTimeout); !done(); time.Sleep(10 * startPoll) {
		if time.Now().After(deadline) {
			n.t.Fatalf("Redis at %s did not %s", n.Address, what)
		}
	}
}
