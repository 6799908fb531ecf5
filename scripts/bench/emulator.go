package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/backend/android/androidtest"
	"github.com/rigs/rigs/shim/rig"
)

const androidRounds = 101

// androidRace is one verb, as an action and as the line that adb would be given.
type androidRace struct{ what, action, ourProof, line, theirProof string }

var androidRaces = []androidRace{
	{"shell", `{"action":"shell","argv":["printf","pong"]}`, "pong", "/usr/bin/printf pong", "pong"},
	{"tap", `{"action":"tap","coordinate":[540,720]}`, "Tapped", "input tap 540 720", ""},
	{"ui_dump", `{"action":"ui_dump"}`, "Buy", "uiautomator dump /data/ui.xml && cat /data/ui.xml", "Buy"},
}

// benchAndroid times verbs through the gateway beside an adb that is spawned for
// each, on one server and one adbd. Android's commands are stand-ins that cost next
// to nothing, so this compares only the ways of reaching them.
func benchAndroid(ctx context.Context, b *bench) error {
	sdk := filepath.Join(b.scratch, "sdk")
	if err := errors.Join(androidtest.MakeSDK(ctx, sdk), os.Setenv("ANDROID_HOME", sdk)); err != nil {
		return err
	}
	return b.withUp(ctx, []string{"--allow-backend=android-emulator"}, func(up *stack.Up) error {
		opened, err := up.Agent.OpenReady(ctx, schema.OpenRequest{Surface: rig.SurfaceMobile}, func(string) {})
		if err = errors.Join(err, quiet(ctx)); err != nil {
			return err
		}
		sockets, _ := filepath.Glob(filepath.Join(up.DataDir, "rigs", "android", "*", "adb.sock"))
		if len(sockets) != 1 {
			return fmt.Errorf("found %d adb servers", len(sockets))
		}
		runADB := func(args ...string) ([]byte, error) {
			return exec.CommandContext(ctx, filepath.Join(sdk, "platform-tools", "adb"), append([]string{"-L", "localfilesystem:" + sockets[0]}, args...)...).CombinedOutput()
		}
		serial, err := runADB("get-serialno")
		if err != nil {
			return fmt.Errorf("%w: %s", err, serial)
		}
		for _, race := range androidRaces {
			ours := postTrial(ctx, up.Credentials.URL+"/v1/rigs/"+opened.ID+"/actions", up.Credentials.AgentToken, race.action, race.ourProof)
			times, err := medians(androidRounds, ours,
				race.trial(func() ([]byte, error) { return runADB("shell", race.line) }),
				race.trial(func() ([]byte, error) { return askServer(ctx, sockets[0], string(bytes.TrimSpace(serial)), race.line) }))
			if err != nil {
				return fmt.Errorf("%s: %w", race.what, err)
			}
			b.faster(race.what, times[0], "adb shell", times[1], target{atLeast: 2})
			b.within("", times[0], "a bare request to the adb server", times[2], target{})
		}
		var taps rig.ExecData
		count := client.Action{Verb: "shell", Args: object{"argv": []string{"cat", "/data/events"}}}
		if _, err := up.Agent.Act(ctx, opened.ID, count, &taps); err != nil {
			return err
		}
		if n := bytes.Count([]byte(*taps.Stdout), []byte("tap 540 720")); n != 3*(androidRounds+1) {
			return fmt.Errorf("the device felt %d taps", n)
		}
		return nil
	})
}

func (r androidRace) trial(run func() ([]byte, error)) trial {
	return timed(func(int) error {
		output, err := run()
		if err != nil || !bytes.Contains(output, []byte(r.theirProof)) {
			return errors.Join(fmt.Errorf("adb answered %.300s", output), err)
		}
		return nil
	})
}

// askServer is the floor: the two requests that run a line, and all that comes back.
func askServer(ctx context.Context, socket, serial, line string) ([]byte, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	for _, request := range []string{"host:transport:" + serial, "shell,v2,raw:" + line} {
		status := make([]byte, len("OKAY"))
		_, sendErr := fmt.Fprintf(conn, "%04x%s", len(request), request)
		_, err := io.ReadFull(conn, status)
		if err := expect(string(status), "OKAY", errors.Join(sendErr, err)); err != nil {
			return nil, err
		}
	}
	return io.ReadAll(conn)
}
