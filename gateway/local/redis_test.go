package local_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/redis/go-redis/v9"

	"github.com/rigs/rigs/gateway/local"
)

func startRedis(t *testing.T, dir string) (*local.Redis, *redis.Client) {
	t.Helper()
	server, err := local.StartRedis(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	options, err := redis.ParseURL(server.URL())
	if err != nil {
		t.Fatal(err)
	}
	db := redis.NewClient(options)
	t.Cleanup(func() { _ = db.Close() })
	return server, db
}

func TestRedisIsPrivateAndDurable(t *testing.T) {
	for name, folder := range map[string]string{"odd": "a b?#%", "long": strings.Repeat("long", 50)} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), folder)
			server, db := startRedis(t, dir)
			for setting, want := range map[string]string{"port": "0", "appendonly": "yes", "appendfsync": "everysec", "maxmemory-policy": "noeviction"} {
				if diff := cmp.Diff(map[string]string{setting: want}, db.ConfigGet(t.Context(), setting).Val()); diff != "" {
					t.Errorf("setting (-want +got):\n%s", diff)
				}
			}
			db.Set(t.Context(), "row", "kept", 0)
			server.Stop()

			_, db = startRedis(t, dir)
			if got, err := db.Get(t.Context(), "row").Result(); got != "kept" {
				t.Errorf("after a restart the row is %q, %v", got, err)
			}
		})
	}
}

func TestRedisComesBackAfterDying(t *testing.T) {
	_, db := startRedis(t, t.TempDir())
	db.Set(t.Context(), "row", "kept", 0)
	pid, err := strconv.Atoi(db.InfoMap(t.Context(), "server").Item("Server", "process_id"))
	if err != nil {
		t.Fatal(err)
	}
	if group, err := syscall.Getpgid(pid); err != nil || group == syscall.Getpgrp() {
		t.Errorf("Redis is in process group %d (%v), where Ctrl-C would reach it", group, err)
	}
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(20 * time.Second); db.Get(t.Context(), "row").Val() != "kept"; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("Redis did not come back with its data")
		}
	}
}

func TestRedisThatCannotLoadSaysWhy(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "appendonly.aof"), []byte("not a log\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := local.StartRedis(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "append only file") {
		t.Errorf("StartRedis gave %v, want Redis's own complaint", err)
	}
}
