package soak

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/redis/go-redis/v9"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/expect"
)

// reading holds gauges by name. One that is missing is zero.
type reading map[string]int64

// growth is how far a gauge may rise: once, and for each rig.
type growth struct{ once, perRig int64 }

// allowed lists all that is kept on purpose. Any other gauge must not rise at all.
var allowed = map[string]growth{
	// A gateway caches the facts of its last 16,384 rigs, and as many tokens and conversations.
	"heap bytes": {once: 1 << 20, perRig: 3 << 10},
	// The runtime keeps some of what it has freed, and the race detector all.
	"resident bytes": {once: 96 << 20},
	// The pools of connections to Redis keep their size.
	"Redis: clients": {once: 32},
	// A closed rig keeps its log in the archive, and its place in the indexes.
	"archived log bytes":               {perRig: 4 * page},
	"Redis: rig_archive":               {perRig: 1},
	"Redis: rig_sessions":              {perRig: 1},
	"Redis: rig_sessions:conversation": {perRig: 1},
	"Redis: rig_sessions:family":       {perRig: 1},
	// A deleted workspace keeps its name, so that it stays deleted.
	"Redis: workspace": {perRig: 1},
	// A workspace keeps its last 10,000 events.
	"Redis: events": {perRig: 4},
	// These last a day or a week: retries, revoked tokens, and the rig that a conversation last used.
	"Redis: keys that expire":  {perRig: 8},
	"Redis: bytes that expire": {perRig: 3 << 10},
	"Redis: bytes that last":   {once: 16 << 10, perRig: 1 << 10},
}

func (r reading) within(baseline reading, rigs int64) (leaks error) {
	for _, name := range slices.Sorted(maps.Keys(r)) {
		if most := baseline[name] + allowed[name].once + allowed[name].perRig*rigs; r[name] > most {
			leaks = errors.Join(leaks, fmt.Errorf("%s rose from %d to %d, past %d", name, baseline[name], r[name], most))
		}
	}
	return leaks
}

func (s *soak) read(t *testing.T) reading {
	t.Helper()
	r := s.readRedis(t)
	s.readProcess(t, r)
	s.readRuntime(t, r)
	s.readKernel(t, r)
	s.readDisk(t, r)
	return r
}

var (
	// keyKind takes a key's name apart from its workspace and its ids.
	keyKind      = regexp.MustCompile(`^rigs:(?:\{[^}]*\}:)?([a-z_]+(?::(?:conversation|family|live|expiries))?)`)
	sizeCommands = map[string]string{"hash": "HLEN", "zset": "ZCARD", "set": "SCARD", "list": "LLEN", "stream": "XLEN"}
)

// readRedis counts the entries of each kind of key that never expires.
func (s *soak) readRedis(t *testing.T) reading {
	t.Helper()
	ctx, r := t.Context(), reading{}
	db := redis.NewClient(&redis.Options{ClientName: "soak", Network: "unix", Addr: filepath.Join(s.DataDir, "redis", "redis.sock")})
	defer db.Close()
	for _, key := range expect.OK(db.Keys(ctx, "*").Result()).In(t) {
		bytes := db.MemoryUsage(ctx, key, 0).Val()
		if expect.OK(db.PTTL(ctx, key).Result()).In(t) != -1 {
			r["Redis: keys that expire"]++
			r["Redis: bytes that expire"] += bytes
			continue
		}
		r["Redis: bytes that last"] += bytes
		kind, entries := keyKind.FindStringSubmatch(key)[1], int64(1)
		if command := sizeCommands[db.Type(ctx, key).Val()]; command != "" && kind != "workspace" {
			entries = expect.OK(db.Do(ctx, command, key).Int64()).In(t)
		}
		r["Redis: "+kind] += entries
	}
	// The gateway's connections have no name.
	r["Redis: clients"] = int64(strings.Count(expect.OK(db.ClientList(ctx).Result()).In(t), " name= "))
	return r
}

// readProcess comes before a collection, which would close forgotten files.
func (s *soak) readProcess(t *testing.T, r reading) {
	t.Helper()
	process := expect.OK(procfs.NewProc(s.PID())).In(t)
	for _, target := range expect.OK(process.FileDescriptorTargets()).In(t) {
		kind, _, special := strings.Cut(target, ":")
		if !special {
			kind = "file"
		}
		r["descriptors: "+kind]++
	}
	r["descriptors: socket"] -= r["Redis: clients"]
	for _, child := range expect.OK(s.Descendants()).In(t) {
		r["processes: "+child.Name]++
	}
	status := expect.OK(process.NewStatus()).In(t)
	r["resident bytes"] = int64(status.RssAnon + status.RssShmem)
	r["mounts"] = 0
	for _, mount := range expect.OK(process.MountInfo()).In(t) {
		if s.disk.holds(mount.MountPoint) || s.disk.backs(filepath.Base(mount.Source)) {
			r["mounts"]++
		}
	}
}

var (
	metricsAddress = regexp.MustCompile(`serving metrics" address=(\S+)`)
	heapBytes      = regexp.MustCompile(`# HeapAlloc = (\d+)`)
	// goroutineGroup takes a count, and the stack that they share.
	goroutineGroup = regexp.MustCompile(`(?m)^(\d+) @.*\n(?:# labels.*\n)?((?:#\t.*\n)+)`)
	frameFunction  = regexp.MustCompile(`\t(\S+)\+0x`)
)

func (s *soak) profile(t *testing.T, name string) string {
	t.Helper()
	address := metricsAddress.FindStringSubmatch(s.Stderr.String())[1]
	request := expect.OK(http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+"/debug/pprof/"+name+"?gc=1&debug=1", nil)).In(t)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	assert.NilError(t, err)
	defer response.Body.Close()
	assert.Equal(t, response.StatusCode, http.StatusOK)
	return string(expect.OK(io.ReadAll(response.Body)).In(t))
}

// redisClientBytes is a connection's two buffers. Connections have their own gauge.
const redisClientBytes = 64 << 10

// readRuntime counts goroutines by the function in which each began.
func (s *soak) readRuntime(t *testing.T, r reading) {
	t.Helper()
	r["heap bytes"] = expect.OK(strconv.ParseInt(heapBytes.FindStringSubmatch(s.profile(t, "heap"))[1], 10, 64)).In(t)
	r["heap bytes"] -= r["Redis: clients"] * redisClientBytes
	for _, group := range goroutineGroup.FindAllStringSubmatch(s.profile(t, "goroutine"), -1) {
		frames := frameFunction.FindAllStringSubmatch(group[2], -1)
		// The HTTP server keeps its idle workers for some seconds.
		if !strings.HasSuffix(frames[0][1], "(*workerPool).workerFunc") {
			count := expect.OK(strconv.ParseInt(group[1], 10, 64)).In(t)
			r["goroutines"] += count
			r["goroutines: "+filepath.Base(frames[len(frames)-1][1])] += count
		}
	}
	assert.Assert(t, r["goroutines"] > 0)
}

var machineCgroup = regexp.MustCompile(`(?m)^0::.*?/rigs/(\w+)`)

// noteCgroups tells this host's cgroups from those of others on the same kernel.
func (s *soak) noteCgroups() error {
	children, err := s.Descendants()
	for _, child := range children {
		places, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", child.PID)) // It may have just exited.
		if match := machineCgroup.FindSubmatch(places); match != nil {
			s.cgroups.Store(string(match[1]), nil)
		}
	}
	return err
}

func (s *soak) readKernel(t *testing.T, r reading) {
	t.Helper()
	seen := false
	for range s.cgroups.Range {
		seen = true
	}
	assert.Assert(t, seen, "no machine was seen to have a cgroup")
	r["cgroups"], r["loop devices"] = 0, 0
	for _, pattern := range []string{"/sys/fs/cgroup/rigs/*", "/sys/fs/cgroup/*/rigs/*"} {
		for _, dir := range expect.OK(filepath.Glob(pattern)).In(t) {
			if _, ours := s.cgroups.Load(filepath.Base(dir)); ours {
				r["cgroups"]++
			}
		}
	}
	for _, device := range expect.OK(filepath.Glob("/sys/block/loop*")).In(t) {
		if s.disk.backs(filepath.Base(device)) {
			r["loop devices"]++
		}
	}
}

func (d disk) holds(path string) bool { return strings.HasPrefix(path, string(d)+"/") }

// backs reports whether a device is a loop device whose file is on the disk.
func (d disk) backs(device string) bool {
	file, _ := os.ReadFile(filepath.Join("/sys/block", device, "loop/backing_file")) // Only one in use has it.
	return d.holds(string(file))
}

// readDisk leaves out Redis's file, which Redis rewrites once that has doubled.
func (s *soak) readDisk(t *testing.T, r reading) {
	t.Helper()
	r["disk bytes"] = s.disk.used(t)
	assert.NilError(t, filepath.Walk(string(s.disk), func(path string, file fs.FileInfo, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		var bytes int64
		if file.Mode().IsRegular() {
			bytes = (file.Size() + page - 1) / page * page
		}
		switch name := strings.TrimPrefix(path, s.DataDir); {
		case strings.HasPrefix(name, "/archive/logs"):
			r["archived log bytes"] += bytes
			r["disk bytes"] -= bytes
		case strings.HasPrefix(name, "/redis"):
			r["disk bytes"] -= bytes
		default:
			r["files and folders"]++
		}
		return nil
	}))
}
