// Package buckettest runs SeaweedFS, a real S3-compatible server, for a test or the benchmark.
package buckettest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/rigs/rigs/shim/bucket"
)

const (
	// Name is that of the server's one bucket.
	Name = "rigs"

	region, keyID, secret = "us-east-1", "fixture", "fixture-secret"
	startTimeout          = 2 * time.Minute
	startPoll             = 100 * time.Millisecond
	// ip is loopback, but not the address on which the server's ports are held.
	ip = "127.78.0.1"
)

// Server listens on loopback only, and reports to nobody.
type Server struct{ URL *url.URL }

// Start runs a server until the test ends. That takes seconds, so subtests
// should share one.
func Start(t testing.TB) *Server {
	t.Helper()
	s, stop, err := Serve(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return s
}

// Serve runs a server in dir until stop is called.
func Serve(ctx context.Context, dir string) (s *Server, stop func(), err error) {
	identities := fmt.Sprintf(`{"identities":[{"name":"test","credentials":[{"accessKey":%q,"secretKey":%q}],"actions":["Admin"]}]}`, keyID, secret)
	if err := os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600); err != nil {
		return nil, nil, err
	}
	ports, release, err := reservePorts(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer func() {
		if err != nil {
			release()
		}
	}()
	args := []string{
		"-logtostderr", "server", "-dir=.", "-ip=" + ip, "-ip.bind=" + ip, "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=256", "-volume.max=64", "-volume.minFreeSpace=0",
		"-s3", "-s3.ip.bind=" + ip, "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock",
	}
	for flag, port := range ports {
		args = append(args, fmt.Sprintf("-%s=%d", flag, port))
	}
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return nil, nil, fmt.Errorf("find go.mod: %w", err)
	}
	var output strings.Builder
	process := exec.Command(filepath.Join(filepath.Dir(string(module)), ".tools/seaweedfs/bin/weed"), args...)
	process.Dir, process.Env, process.Stderr = dir, []string{"HOME=" + dir}, &output
	if err := process.Start(); err != nil {
		return nil, nil, fmt.Errorf("start SeaweedFS (`make seaweedfs` installs it): %w", err)
	}
	kill := func() { _, _ = process.Process.Kill(), process.Wait() }
	s = &Server{&url.URL{Scheme: "http", Host: fmt.Sprint(ip, ":", ports["s3.port"])}}
	if err := s.await(ctx); err != nil {
		kill()
		return nil, nil, fmt.Errorf("wait for SeaweedFS: %w\n%s", err, &output)
	}
	return s, func() { kill(); release() }, nil
}

// reservePorts holds a port for each of the server's flags until release. The
// server names sockets in /tmp by port alone, and takes them from any other
// server, so an address of its own would not keep two apart.
func reservePorts(ctx context.Context) (ports map[string]int, release func(), err error) {
	ports = map[string]int{}
	var held []net.Listener
	parts := []string{"s3", "master", "volume", "filer"}
	release = func() {
		for _, part := range parts {
			_ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, ports[part+".port.grpc"]))
		}
		for _, listener := range held {
			_ = listener.Close()
		}
	}
	for _, part := range parts {
		for _, flag := range []string{part + ".port", part + ".port.grpc"} {
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
			if err != nil {
				release()
				return nil, nil, fmt.Errorf("reserve a port for SeaweedFS: %w", err)
			}
			held, ports[flag] = append(held, listener), listener.Addr().(*net.TCPAddr).Port
		}
	}
	return ports, release, nil
}

// await returns once the server stores an object, which is later than it answers.
func (s *Server) await(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	direct := settings(s.URL.String())
	for ; ; time.Sleep(startPoll) {
		_, _ = s3.NewFromConfig(direct).CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new(Name)})
		if err := s.Open("").Put(ctx, "ready", strings.NewReader("yes")); err == nil || ctx.Err() != nil {
			return err
		}
	}
}

// settings are complete, so that the SDK looks for none elsewhere.
func settings(endpoint string) aws.Config {
	return aws.Config{
		Region: region, BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider(keyID, secret, ""), RetryMaxAttempts: 1,
	}
}

// Env gives the variables with which bucket.OpenS3 reaches the server, and
// never the instance metadata service.
func (s *Server) Env() map[string]string {
	return map[string]string{
		"AWS_ENDPOINT_URL_S3": s.URL.String(), "AWS_REGION": region, "AWS_ACCESS_KEY_ID": keyID, "AWS_SECRET_ACCESS_KEY": secret,
		"AWS_SESSION_TOKEN": "", "AWS_PROFILE": "", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	}
}

// Open gives what lies under a prefix of the server's bucket.
func (s *Server) Open(prefix string) *bucket.S3 {
	return bucket.NewS3(settings(s.URL.String()), Name, prefix)
}

// Bucket is an empty prefix of the server, behind a switch.
type Bucket struct {
	*bucket.S3
	// Down makes every request fail, and Refused counts those that did.
	Down    atomic.Bool
	Refused atomic.Int64
}

// Bucket gives a new one.
func (s *Server) Bucket(t testing.TB) *Bucket {
	b, proxy := &Bucket{}, httputil.NewSingleHostReverseProxy(s.URL)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !b.Down.Load() {
			proxy.ServeHTTP(w, r)
			return
		}
		b.Refused.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	t.Cleanup(front.Close)
	b.S3 = bucket.NewS3(settings(front.URL), Name, rand.Text())
	return b
}
