package process

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

const (
	// maxJobs counts running and finished ones; the longest finished makes way.
	maxJobs      = 64
	keepFinished = time.Hour
)

// Background holds the commands that outlive the call that started them.
type Background struct {
	runner *Runner

	mu     sync.Mutex
	serial int
	jobs   map[string]*job
	// finished lists jobs in the order that they ended.
	finished []*job
}

type job struct {
	id      string
	process *Process
	done    chan struct{}
	started time.Time
	ended   time.Time // guarded by Background.mu

	mu      sync.Mutex
	backlog backlog
	exit    *guest.Exit
	// forgotten is set once nobody can read the backlog.
	forgotten bool
	// changed, if a reader is waiting, is closed on new output.
	changed chan struct{}
}

// NewBackground makes an empty table.
func NewBackground(runner *Runner) *Background {
	return &Background{runner: runner, jobs: map[string]*job{}}
}

// Start runs a command and gives its id.
func (b *Background) Start(command guest.Command) (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.jobs)-len(b.finished) >= maxJobs {
		return "", rig.Errorf(rig.ActionFailed, "%d background processes are running, which is the limit; end one with process_kill", maxJobs)
	}
	j := &job{done: make(chan struct{}), started: time.Now()}
	var err error
	if j.process, err = b.runner.Start(command, j.add); err != nil {
		return "", err
	}
	j.process.late = j.add
	b.serial++
	j.id = "p" + strconv.Itoa(b.serial)
	b.jobs[j.id] = j
	b.forgetLocked()
	go b.wait(j)
	return j.id, nil
}

func (b *Background) wait(j *job) {
	exit := j.process.Wait(context.Background())
	b.mu.Lock()
	j.ended = time.Now()
	b.finished = append(b.finished, j)
	b.mu.Unlock()

	j.mu.Lock()
	defer j.mu.Unlock()
	j.backlog.flush()
	j.exit = &exit
	close(j.done)
}

// forgetLocked runs on use, so that an idle agent needs no timer.
func (b *Background) forgetLocked() {
	for len(b.finished) > 0 && (len(b.jobs) > maxJobs || time.Since(b.finished[0].ended) > keepFinished) {
		b.finished[0].forget()
		delete(b.jobs, b.finished[0].id)
		b.finished = slices.Delete(b.finished, 0, 1)
	}
}

func (b *Background) find(id string) (*job, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.forgetLocked()
	if j, ok := b.jobs[id]; ok {
		return j, nil
	}
	err := rig.Errorf(rig.ActionFailed, "there is no background process %q; a finished one is kept for an hour, among the latest %d", id, maxJobs)
	err.Field = "process_id"
	return nil, err
}

// Output gives what a process has written past an offset, waiting if asked to.
func (b *Background) Output(ctx context.Context, request guest.OutputRequest) (guest.OutputResult, error) {
	j, err := b.find(request.ID)
	if err != nil {
		return guest.OutputResult{}, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if request.Offset > j.backlog.end {
		return guest.OutputResult{}, rig.FieldError("offset", "is past the end of the output, which is at %d", j.backlog.end)
	}
	if request.Offset == j.backlog.end && request.Wait > 0 {
		j.awaitLocked(ctx, request.Wait)
	}
	return guest.OutputResult{
		Output:     j.backlog.read(request.Offset),
		NextOffset: j.backlog.end,
		Age:        time.Since(j.started),
		Exit:       j.exit,
	}, nil
}

// Kill ends a process and its children. One that has ended is not an error.
func (b *Background) Kill(ctx context.Context, id string) error {
	j, err := b.find(id)
	if err != nil {
		return err
	}
	j.process.Kill()
	select {
	case <-j.done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (j *job) add(channel wire.Channel, data []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.forgotten {
		return
	}
	before := j.backlog.end
	j.backlog.add(channel, data)
	if j.changed != nil && j.backlog.end > before {
		close(j.changed)
		j.changed = nil
	}
}

// forget frees the output of a job whose children may go on writing.
func (j *job) forget() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.backlog, j.forgotten = backlog{start: j.backlog.end, end: j.backlog.end}, true
}

// awaitLocked lets go of the lock until there is news.
func (j *job) awaitLocked(ctx context.Context, limit time.Duration) {
	if j.changed == nil {
		j.changed = make(chan struct{})
	}
	changed := j.changed
	j.mu.Unlock()
	defer j.mu.Lock()
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-changed:
	case <-j.done:
	case <-timer.C:
	case <-ctx.Done():
	}
}
