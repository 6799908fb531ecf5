package ios

import (
	"bytes"
	"crypto/rand"
	"encoding/gob"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
)

// The stand-in for `xcrun simctl` is this binary, which passes each call to a
// mac in the test. That knows only the forms that appium/node-simctl uses.

const socketVariable = "MAC_SOCKET"

type invocation struct {
	Args, Env []string
	Stdin     []byte
}

type outcome struct {
	Code           int
	Stdout, Stderr string
}

func runXcrun(socket string) int {
	stdin, _ := io.ReadAll(os.Stdin)
	var out outcome
	conn, err := net.Dial("unix", socket)
	if err == nil {
		err = gob.NewEncoder(conn).Encode(invocation{os.Args[1:], os.Environ(), stdin})
	}
	if err == nil {
		err = gob.NewDecoder(conn).Decode(&out)
	}
	if err != nil {
		out = outcome{Code: 70, Stderr: err.Error()}
	}
	fmt.Fprint(os.Stdout, out.Stdout)
	fmt.Fprint(os.Stderr, out.Stderr)
	return out.Code
}

const (
	runnerID  = "com.facebook.WebDriverAgentRunner.xctrunner"
	newestIOS = "com.apple.CoreSimulator.SimRuntime.iOS-18-10"
	iPhone    = "com.apple.CoreSimulator.SimDeviceType.iPhone-16"
	types     = `[{"identifier":"com.apple.CoreSimulator.SimDeviceType.iPad-A16","name":"iPad (A16)","productFamily":"iPad"},` +
		`{"identifier":"` + iPhone + `","name":"iPhone 16","productFamily":"iPhone"}]`
)

func runtimeJSON(system, version string, available bool) string {
	return fmt.Sprintf(`{"identifier":"com.apple.CoreSimulator.SimRuntime.%s-%s","name":"%[1]s %[3]s","version":%[3]q,"isAvailable":%t,"supportedDeviceTypes":%s}`,
		system, strings.ReplaceAll(version, ".", "-"), version, available, types)
}

type mac struct {
	t *testing.T
	// bin holds xcrun.
	bin string

	mu       sync.Mutex
	runtimes []string
	devices  []*simulator
	// videoOn is where agents open their video port; the real one uses every interface.
	videoOn string
}

type simulator struct {
	set, udid, name, state string
	// apps holds each app's files, by bundle id.
	apps      map[string]map[string]string
	clipboard string
	events    []string
	agent     *agent
}

func newMac(t *testing.T) *mac {
	m := &mac{t: t, bin: stacktest.ShortDir(t), runtimes: []string{
		runtimeJSON("iOS", "18.2", true), runtimeJSON("iOS", "18.10", true), runtimeJSON("iOS", "26.0", false), runtimeJSON("tvOS", "26.0", true),
	}}
	socket := filepath.Join(m.bin, "socket")
	script := fmt.Sprintf("#!/bin/sh\n%s='%s' GORACE=atexit_sleep_ms=0 exec '%s' \"$@\"\n", socketVariable, socket, must(os.Executable()))
	assert.NilError(t, os.WriteFile(filepath.Join(m.bin, "xcrun"), []byte(script), 0o755))
	listener := must(net.Listen("unix", socket))
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go m.serve(conn)
		}
	}()
	return m
}

func (m *mac) with(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	do()
}

func (m *mac) serve(conn net.Conn) {
	defer conn.Close()
	var call invocation
	if gob.NewDecoder(conn).Decode(&call) != nil {
		return
	}
	var out outcome
	m.with(func() { out = m.simctl(call) })
	if out.Code < 0 {
		_, _ = io.Copy(io.Discard, conn) // until it is killed
	}
	_ = gob.NewEncoder(conn).Encode(out)
}

func (m *mac) reject(call invocation) outcome {
	m.t.Errorf("simctl has no such use: %q", call.Args)
	return outcome{Code: 64, Stderr: "Usage: simctl"}
}

func (m *mac) simctl(call invocation) outcome {
	if slices.ContainsFunc(call.Env, func(entry string) bool { return strings.HasPrefix(entry, "RIG_") }) {
		m.t.Errorf("simctl got the shim's settings: %q", call.Args)
	}
	if slices.Equal(call.Args, []string{"simctl", "list", "runtimes", "-j"}) {
		return outcome{Stdout: `{"runtimes":[` + strings.Join(m.runtimes, ",") + `]}`}
	}
	// Without a set, a call would reach the user's own simulators.
	if len(call.Args) < 5 || call.Args[0] != "simctl" || call.Args[1] != "--set" {
		return m.reject(call)
	}
	set, verb, args := call.Args[2], call.Args[3], call.Args[4:]
	if _, err := os.Stat(set); err != nil {
		return outcome{Code: 1, Stderr: "Provided set path does not exist: " + set}
	}
	switch {
	case verb == "list" && slices.Equal(args, []string{"devices", "-j"}):
		return m.list(set)
	case verb == "create" && len(args) == 3 && args[1] == iPhone && args[2] == newestIOS:
		return outcome{Stdout: m.create(set, args[0], "Creating").udid + "\n"}
	}
	i := slices.IndexFunc(m.devices, func(s *simulator) bool { return s.set == set && s.udid == args[0] })
	if i < 0 {
		return outcome{Code: 148, Stderr: "Invalid device: " + args[0]}
	}
	return m.power(call, i, verb, args[1:])
}

func (m *mac) create(set, name, state string) *simulator {
	id := make([]byte, 16)
	_, _ = rand.Read(id)
	s := &simulator{set: set, name: name, state: state, apps: map[string]map[string]string{"com.apple.Preferences": nil}}
	s.udid = fmt.Sprintf("%X-%X-%X-%X-%X", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	m.devices = append(m.devices, s)
	return s
}

func (m *mac) list(set string) outcome {
	var rows []string
	for _, s := range m.devices {
		if s.set == set {
			rows = append(rows, fmt.Sprintf(`{"udid":%q,"name":%q,"state":%q,"isAvailable":true}`, s.udid, s.name, s.state))
			s.state = strings.Replace(s.state, "Creating", "Shutdown", 1)
		}
	}
	return outcome{Stdout: fmt.Sprintf(`{"devices":{%q:[%s]}}`, newestIOS, strings.Join(rows, ","))}
}

func (m *mac) power(call invocation, i int, verb string, args []string) outcome {
	switch s, form := m.devices[i], strings.Join(append([]string{verb}, args...), " "); {
	case form == "bootstatus -b" && s.state != "Creating":
		s.state = "Booted"
	case form == "delete" && s.state == "Shutdown":
		m.devices = slices.Delete(m.devices, i, i+1)
	case s.state != "Booted" || form == "delete":
		return outcome{Code: 149, Stderr: fmt.Sprintf("Unable to %s device in current state: %s", verb, s.state)}
	case form == "shutdown":
		s.state = "Shutdown"
		s.agent.stop()
	default:
		return m.use(call, s, verb, args)
	}
	return outcome{}
}

func (m *mac) use(call invocation, s *simulator, verb string, args []string) outcome {
	if len(args) > 0 && strings.HasPrefix(args[0], "-") {
		return m.reject(call)
	}
	switch form := fmt.Sprint(verb, len(args)); {
	case form == "pbcopy0" && slices.Contains(call.Env, "LC_ALL=en_US.UTF-8"):
		s.clipboard = string(call.Stdin)
	case form == "pbpaste0":
		return outcome{Stdout: s.clipboard}
	case form == "install1":
		return s.install(args[0])
	case form == "uninstall1":
		delete(s.apps, args[0])
	case form == "launch1":
		if _, ok := s.apps[args[0]]; !ok {
			return outcome{Code: 4, Stderr: "The request to open " + args[0] + " failed."}
		} else if args[0] == runnerID {
			s.agent = startAgent(m, s, call.Env)
			return outcome{Stdout: runnerID + ": 4242\n"}
		}
	case form == "terminate1":
		if !slices.Contains(s.events, "launch "+args[0]) {
			return outcome{Code: 3, Stderr: "found nothing to terminate"}
		}
	case form == "openurl1":
		if strings.HasPrefix(args[0], "http") {
			s.agent.front = "com.apple.mobilesafari"
		}
	case verb == "spawn" && slices.Equal(args, []string{"sleep"}):
		return outcome{Code: -1}
	case verb == "spawn" && len(args) > 0:
		return outcome{Code: 3, Stdout: strings.Join(args, "\x00"), Stderr: "warning"}
	default:
		return m.reject(call)
	}
	s.events = append(s.events, strings.Join(append([]string{verb}, args...), " "))
	return outcome{}
}

// install follows links, as the real one might. An Info.plist here is just the id.
func (s *simulator) install(app string) outcome {
	id, err := os.ReadFile(filepath.Join(app, "Info.plist"))
	if err != nil || filepath.Ext(app) != ".app" {
		return outcome{Code: 22, Stderr: "Missing bundle ID."}
	}
	files := map[string]string{}
	for _, pattern := range []string{"*", "*/*"} {
		for _, name := range must(filepath.Glob(filepath.Join(app, pattern))) {
			if content, err := os.ReadFile(name); err == nil {
				files[name[len(app)+1:]] = fmt.Sprintf("%.1s %.20s %d", must(os.Stat(name)).Mode().String()[3:], bytes.TrimSpace(content), len(content))
			}
		}
	}
	s.apps[string(bytes.TrimSpace(id))] = files
	return outcome{}
}

// named gives a rig's simulator, or nil.
func (m *mac) named(name string) (found *simulator) {
	m.with(func() {
		if i := slices.IndexFunc(m.devices, func(s *simulator) bool { return s.name == name }); i >= 0 {
			found = m.devices[i]
		}
	})
	return found
}

// events gives what has happened to a rig's simulator since the last call.
func (m *mac) events(name string) (events []string) {
	s := m.named(name)
	m.with(func() { events, s.events = s.events, nil })
	return events
}
