package soak

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

// useBriefly is all that a rig gets whose time may run out at any moment.
func (l *life) useBriefly(ctx context.Context) error {
	if err := l.awaitStart(ctx); err != nil {
		return err
	}
	return l.echo(ctx, l.rig.ID)
}

func (l *life) use(ctx context.Context) error {
	steps := []func(context.Context) error{l.awaitStart, l.watch, l.callTool}
	switch kind := l.rig.Model().Kind; {
	case kind == rig.Browser:
		steps = append(steps, l.browse, l.takeOver)
	case kind != rig.Terminal:
		steps = append(steps, l.takeOver)
	case l.request.Backend != "runc":
		steps = append(steps, l.download, l.fork, l.snapshot)
	case l.number%3 == 0:
		steps = append(steps, l.forward)
	case l.number%3 == 1:
		steps = append(steps, l.shell)
	default:
		steps = append(steps, l.download, l.takeOver, l.followEvents)
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (l *life) echo(ctx context.Context, id string) error {
	data, err := l.agent.Exec(ctx, id, rig.ExecArgs{Command: "echo $((6*7))"})
	if err == nil && (data.Stdout == nil || *data.Stdout != "42\n") {
		return fmt.Errorf("a command gave %+v", data)
	}
	return err
}

func (l *life) act(ctx context.Context) error {
	if l.rig.Model().Kind == rig.Terminal {
		return l.echo(ctx, l.rig.ID)
	}
	result, err := l.agent.Act(ctx, l.rig.ID, client.Action{Verb: "screenshot"}, nil)
	if err == nil && result.Image == nil {
		return errors.New("a screenshot has no image")
	}
	return err
}

// watch sees an action. Its viewer then hangs up, or stays and reads no more.
func (l *life) watch(ctx context.Context) error {
	viewer, err := l.admin.Watch(ctx, l.rig.ID, schema.LinkRequest{Lane: schema.LaneWatch})
	if err != nil {
		return err
	}
	err = l.act(ctx)
	for sight := (client.Sight{}); err == nil && sight.Frame == nil && sight.Feed == nil; {
		sight, err = viewer.Next()
	}
	if l.number%2 == 0 {
		return errors.Join(err, viewer.Close())
	}
	context.AfterFunc(ctx, func() { _ = viewer.Close() })
	return err
}

// callTool finds the rig by its conversation.
func (l *life) callTool(ctx context.Context) error {
	if l.rig.Model().Kind != rig.Terminal {
		return nil
	}
	answer, err := l.agent.CallTool(ctx, l.rig.ConversationID, "terminal_use", []byte(`{"action":"exec","command":"echo $((6*7))th"}`))
	if err == nil && !strings.Contains(string(answer), "42th") {
		return fmt.Errorf("the tool gave %s", answer)
	}
	return err
}

func (l *life) takeOver(ctx context.Context) error {
	if _, err := l.admin.TakeControl(ctx, l.rig.ID, schema.TakeRequest{}); err != nil {
		return err
	}
	_, err := l.admin.ReleaseControl(ctx, l.rig.ID)
	return err
}

// followEvents hangs up after the workspace's oldest event.
func (l *life) followEvents(ctx context.Context) error {
	for _, err := range l.admin.Events(ctx, "0-0") {
		return err
	}
	return errors.New("the events ended")
}

// shell drops one in the middle of a command.
func (l *life) shell(ctx context.Context) error {
	terminal, err := l.admin.Terminal(ctx, l.rig.ID, 80, 24)
	if err != nil {
		return err
	}
	screen, sink := io.Pipe()
	defer screen.Close()
	go func() {
		_, err := terminal.Wait(sink)
		sink.CloseWithError(err)
	}()
	_, err = io.WriteString(terminal, "echo $((6*7))th; sleep 600\n")
	if err = errors.Join(err, awaitLine(screen, "42th"), terminal.Close()); err != nil {
		return err
	}
	_, err = l.admin.ReleaseControl(ctx, l.rig.ID)
	return err
}

func awaitLine(from io.Reader, part string) error {
	lines := bufio.NewScanner(from)
	for lines.Scan() {
		if strings.Contains(lines.Text(), part) {
			return nil
		}
	}
	return fmt.Errorf("wait for %q: %w", part, cmp.Or(lines.Err(), io.EOF))
}

const (
	greeterPort = 8000
	greeter     = `perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:8000", Listen => 4) or die; fork and exit;` +
		`while ($c = $s->accept) { print $c "hello\n"; push @all, $c }' >/dev/null 2>&1`
)

// forward leaves two connections open to a port: by the host, and by the gateway.
func (l *life) forward(ctx context.Context) error {
	if _, err := l.agent.Exec(ctx, l.rig.ID, rig.ExecArgs{Command: greeter}); err != nil {
		return err
	}
	port, err := l.admin.SetPort(ctx, l.rig.ID, greeterPort, schema.PortChange{Domain: new("app.test")})
	if err != nil {
		return err
	} else if port.HostPort == nil {
		return errors.New("the host forwards no port")
	}
	direct, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", *port.HostPort))
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = direct.Close() })
	near, far, err := socketPair()
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = near.Close() })
	go func() {
		defer far.Close()
		_ = l.admin.Forward(ctx, l.rig.ID, greeterPort, far) // The greeting shows that it worked.
	}()
	return errors.Join(awaitLine(direct, "hello"), awaitLine(near, "hello"))
}

func socketPair() (near, far *net.TCPConn, err error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close()
	if near, err = net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr)); err == nil {
		far, err = listener.AcceptTCP()
	}
	return near, far, err
}

// fork closes one child, and crashes the other.
func (l *life) fork(ctx context.Context) error {
	children, err := l.agent.Fork(ctx, l.rig.ID, 2)
	if err != nil {
		return err
	}
	l.tally.add("fork", len(children))
	if err := l.finishCopy(ctx, children[0]); err != nil {
		return err
	}
	crashed := children[1]
	_, _ = l.agent.Exec(ctx, crashed.ID, rig.ExecArgs{Command: "echo b | sudo tee /proc/sysrq-trigger"}) // The rig ends under it.
	if err = l.awaitEnd(ctx, crashed.ID, rig.BackendFailure); err == nil && crashed.Recorded {
		err = l.admin.DeleteRecording(ctx, crashed.ID)
	}
	return err
}

func (l *life) snapshot(ctx context.Context) error {
	saved, err := l.agent.TakeSnapshot(ctx, l.rig.ID, schema.SnapshotRequest{})
	if err != nil {
		return err
	}
	restored, err := l.agent.OpenReady(ctx, schema.OpenRequest{Snapshot: saved.ID}, nil)
	if err != nil {
		return err
	}
	l.tally.add("restored snapshot", 1)
	return errors.Join(l.finishCopy(ctx, restored), l.agent.DeleteSnapshot(ctx, saved.ID))
}

func (l *life) finishCopy(ctx context.Context, copied rig.Rig) error {
	if err := l.echo(ctx, copied.ID); err != nil {
		return err
	}
	_, err := l.agent.Close(ctx, copied.ID)
	if err == nil && copied.Recorded {
		err = l.admin.DeleteRecording(ctx, copied.ID)
	}
	return err
}
