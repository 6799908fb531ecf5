package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
)

const (
	portRounds, previewRounds = 5, 101
	// The ports of egressload's two servers, in a rig and behind slirp4netns.
	loadPort, pagePort = 7001, 7002
)

var portTraffic = []traffic{
	{"Download of 10 MiB", 1, 1, 0, 10 << 20, false},
	{"Download of 100 MiB", 1, 1, 0, 100 << 20, false},
	{"30 short connections", 1, 30, 0, 1 << 10, false},
	{"300 short connections", 1, 300, 0, 1 << 10, false},
}

// benchPorts reaches servers in a runc rig from this machine, by each way in.
func benchPorts(ctx context.Context, b *bench) error {
	program, err := b.buildLoad(ctx)
	if err != nil {
		return err
	}
	return b.withUp(ctx, []string{"--allow-backend=runc", "--pool-size=0"}, func(up *stack.Up) error {
		id, err := openLoadRig(ctx, up.Admin, program)
		if err != nil {
			return err
		}
		load, loadErr := serveInRig(ctx, up.Admin, id, "serve", loadPort)
		pages, pagesErr := serveInRig(ctx, up.Admin, id, "pages", pagePort)
		if err := errors.Join(loadErr, pagesErr); err != nil {
			return err
		}
		return errors.Join(b.compareForwards(ctx, up, id, program, load), b.comparePreview(ctx, up.Admin, id, pages))
	})
}

// serveInRig starts one of egressload's servers, and gives its address on this machine.
func serveInRig(ctx context.Context, api *client.Client, id, mode string, port uint16) (string, error) {
	command := fmt.Sprintf("sleep 3600 | %s %s 127.0.0.1:%d", loadInRig, mode, port)
	_, err := api.Act(ctx, id, client.Action{Verb: "exec", Args: rig.ExecArgs{Command: command, Background: true}}, nil)
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for err == nil {
		var list schema.PortList
		list, err = api.Ports(ctx, id)
		for _, found := range list.Ports {
			if found.GuestPort == port && found.HostPort != nil {
				return fmt.Sprintf("127.0.0.1:%d", *found.HostPort), nil
			}
		}
		err = errors.Join(err, pace.Sleep(ctx, 20*time.Millisecond))
	}
	return "", fmt.Errorf("await port %d: %w", port, err)
}

func (b *bench) compareForwards(ctx context.Context, up *stack.Up, id, program, hostPort string) error {
	peer, err := b.startSlirp(ctx)
	if err != nil {
		return err
	}
	defer peer.stop()
	_, stopServer, err := startUntilInputEnds(peer.command(ctx, program, "serve", fmt.Sprintf("%s:%d", slirpGuest, loadPort)))
	if err != nil {
		return err
	}
	defer stopServer()
	theirs, err := peer.forward(ctx, loadPort)
	if err != nil {
		return err
	}
	local, err := freePort()
	if err != nil {
		return err
	}
	forward, err := stack.Start(b.binaries.Command(ctx, "forward", "--data-dir", up.DataDir, id, fmt.Sprintf("%d:%d", local, loadPort)))
	if err != nil {
		return err
	}
	defer forward.Kill()
	if err := forward.Await(ctx, "leads to"); err != nil {
		return err
	}
	for _, t := range portTraffic {
		through := func(way, address string) trial {
			return func(int) (time.Duration, error) {
				took, err := reportedTime(exec.CommandContext(ctx, program, t.args(address)...).CombinedOutput())
				if err != nil {
					return 0, fmt.Errorf("%s: %w", way, err)
				}
				return took, nil
			}
		}
		times, err := medians(portRounds, through("rig up", hostPort), through("rig forward", fmt.Sprintf("127.0.0.1:%d", local)), through("slirp4netns", theirs))
		if err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		b.faster(t.name+", by the port of `rig up`", times[0], "slirp4netns", times[2], target{})
		b.faster(t.name+", by `rig forward`", times[1], "slirp4netns", times[2], target{})
	}
	return nil
}

func (b *bench) comparePreview(ctx context.Context, api *client.Client, id, hostPort string) error {
	link, err := api.Link(ctx, id, schema.LinkRequest{Lane: schema.LanePreview, Port: pagePort})
	if err != nil {
		return err
	}
	preview, err := url.Parse(link.URL)
	if err != nil {
		return err
	}
	for _, size := range []int64{100 << 10, 1000 << 10} {
		// Not every resolver knows that the preview's name is loopback.
		ours := fetchTrial(ctx, fmt.Sprintf("http://127.0.0.1:%s/%d?%s", preview.Port(), size, preview.RawQuery), preview.Host, size)
		times, err := medians(previewRounds, ours, fetchTrial(ctx, fmt.Sprintf("http://%s/%d", hostPort, size), hostPort, size))
		if err != nil {
			return err
		}
		b.within(humanize.IBytes(uint64(size))+" by a preview link", times[0], "the port of `rig up`", times[1], target{})
	}
	return nil
}

func fetchTrial(ctx context.Context, address, host string, size int64) trial {
	return timed(func(int) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return err
		}
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		got, err := io.Copy(io.Discard, response.Body)
		return expect(fmt.Sprint(response.StatusCode, got), fmt.Sprint(http.StatusOK, size), err)
	})
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}
