package autoscale

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/fxamacker/cbor/v2"
)

const (
	group, instance, region = "rigs-hosts", "i-0123456789abcdef0", "test-east-1"
	sessionToken            = "metadata-session"
)

var (
	role          = aws.Credentials{AccessKeyID: "TESTKEY", SecretAccessKey: "test-secret", SessionToken: "test-session"}
	signedHeaders = regexp.MustCompile(`SignedHeaders=([^,]+)`)
)

// standIn plays the metadata service (version 2 only), Auto Scaling and
// CloudWatch. A request that they would refuse fails the test.
type standIn struct {
	t *testing.T

	mu sync.Mutex
	// state is the target lifecycle state. While it is empty the item is missing.
	state string
	// calls lists the metrics and the hook's actions, in order.
	calls []string
	polls int
}

func startStandIn(t *testing.T) *standIn {
	s := &standIn{t: t}
	mux := http.NewServeMux()
	mux.HandleFunc("PUT /latest/api/token", s.issueToken)
	mux.HandleFunc("GET /latest/", s.metadata)
	mux.HandleFunc("POST /{$}", s.signed("autoscaling", s.lifecycle))
	mux.HandleFunc("POST /service/GraniteServiceVersion20100801/operation/PutMetricData", s.signed("monitoring", s.putMetrics))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { s.refuse(w, "unknown call %s %s", r.Method, r.URL) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(t.TempDir(), "none"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(t.TempDir(), "none"))
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", server.URL)
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	return s
}

func (s *standIn) refuse(w http.ResponseWriter, format string, args ...any) {
	s.t.Errorf(format, args...)
	w.WriteHeader(http.StatusBadRequest)
}

func (s *standIn) issueToken(w http.ResponseWriter, r *http.Request) {
	const header = "X-Aws-Ec2-Metadata-Token-Ttl-Seconds"
	w.Header().Set(header, r.Header.Get(header))
	fmt.Fprint(w, sessionToken)
}

func (s *standIn) metadata(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Header.Get("X-Aws-Ec2-Metadata-Token") != sessionToken {
		s.refuse(w, "%s was read with no session", r.URL)
		return
	}
	switch strings.TrimPrefix(r.URL.Path, "/latest/") {
	case "dynamic/instance-identity/document":
		fmt.Fprintf(w, `{"region":%q}`, region)
	case "meta-data/instance-id":
		fmt.Fprint(w, instance)
	case "meta-data/iam/security-credentials/":
		fmt.Fprint(w, "host")
	case "meta-data/iam/security-credentials/host":
		fmt.Fprintf(w, `{"Code":"Success","AccessKeyId":%q,"SecretAccessKey":%q,"Token":%q,"Expiration":%q}`,
			role.AccessKeyID, role.SecretAccessKey, role.SessionToken, time.Now().Add(time.Hour).Format(time.RFC3339))
	case "meta-data/autoscaling/target-lifecycle-state":
		if s.polls++; s.state == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, s.state)
	default:
		s.refuse(w, "unknown item %s", r.URL)
	}
}

// signed takes only what the instance's role signed for this service and region.
func (s *standIn) signed(service string, handle func(http.ResponseWriter, []byte)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // The caller stopped.
		}
		again, _ := http.NewRequestWithContext(r.Context(), r.Method, "http://"+r.Host+r.RequestURI, bytes.NewReader(body))
		if names := signedHeaders.FindStringSubmatch(r.Header.Get("Authorization")); names != nil {
			for name := range strings.SplitSeq(names[1], ";") {
				if name != "host" && name != "content-length" {
					again.Header.Set(name, r.Header.Get(name))
				}
			}
		}
		at, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
		err = v4.NewSigner().SignHTTP(r.Context(), role, again, fmt.Sprintf("%x", sha256.Sum256(body)), service, region, at)
		if err != nil || again.Header.Get("Authorization") != r.Header.Get("Authorization") {
			s.refuse(w, "wrong signature for %s: %s, %v", service, r.Header.Get("Authorization"), err)
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		handle(w, body)
	}
}

func (s *standIn) lifecycle(w http.ResponseWriter, body []byte) {
	form, _ := url.ParseQuery(string(body))
	action := form.Get("Action")
	want := url.Values{"Action": {action}, "Version": {"2011-01-01"}, "AutoScalingGroupName": {group}, "LifecycleHookName": {Hook}, "InstanceId": {instance}}
	if action == "CompleteLifecycleAction" {
		want.Set("LifecycleActionResult", "CONTINUE")
	}
	if form.Encode() != want.Encode() || s.state != "Terminated" {
		s.refuse(w, "in the state %q there is no such lifecycle action: %s", s.state, body)
		return
	}
	s.calls = append(s.calls, action)
	fmt.Fprintf(w, "<%sResponse><%[1]sResult/></%[1]sResponse>", action)
}

func (s *standIn) putMetrics(w http.ResponseWriter, body []byte) {
	var input struct {
		Namespace  string
		MetricData []struct {
			MetricName, Unit string
			Value            float64
			Dimensions       []struct{ Name, Value string }
		}
	}
	strict, _ := cbor.DecOptions{ExtraReturnErrors: cbor.ExtraDecErrorUnknownField}.DecMode()
	if err := strict.Unmarshal(body, &input); err != nil {
		s.refuse(w, "decode metrics: %v", err)
		return
	}
	s.calls = append(s.calls, fmt.Sprint(input))
	w.Header().Set("Smithy-Protocol", "rpc-v2-cbor")
}

func (s *standIn) enter(state string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state, s.polls = state, 0
}

func (s *standIn) heard() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// await waits until a call has come three times, and so have polls of the state
// unless it is final.
func (s *standIn) await(call string) {
	s.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		s.mu.Lock()
		others := slices.DeleteFunc(slices.Clone(s.calls), func(heard string) bool { return heard == call })
		done := len(s.calls)-len(others) >= 3 && (s.polls >= 3 || s.state == "Terminated")
		s.mu.Unlock()
		if done {
			return
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("%s did not come; these did: %v", call, slices.Compact(others))
		}
	}
}
