// Package autoscale makes a shim a member of an EC2 Auto Scaling group. It
// publishes the memory that the group scales on, and drains the host when the
// group lets it go.
package autoscale

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
)

// The names that the group's hook and scaling policy must use.
const (
	Hook         = "rigs-drain"
	Namespace    = "Rigs"
	Dimension    = "AutoScalingGroupName"
	FreeMetric   = "FreeMemory"
	BudgetMetric = "MemoryBudget"
)

const callTimeout = 20 * time.Second

// Host is the shim's side.
type Host interface {
	Drain(deadline time.Time)
	Memory() (free, total uint64)
}

// Member is this instance in its group.
type Member struct {
	group, instance string
	drainTimeout    time.Duration
	// poll paces reading the lifecycle state, and beat both metrics and heartbeats.
	poll, beat time.Duration

	metadata *imds.Client
	scaling  *autoscaling.Client
	metrics  *cloudwatch.Client
}

// New finds the instance's id, region and role in its metadata.
func New(ctx context.Context, group string, drainTimeout time.Duration) (*Member, error) {
	settings, err := config.LoadDefaultConfig(ctx, config.WithEC2IMDSRegion())
	if err != nil {
		return nil, fmt.Errorf("load AWS settings: %w", err)
	}
	m := &Member{
		group: group, drainTimeout: drainTimeout, poll: 5 * time.Second, beat: 30 * time.Second,
		metadata: imds.NewFromConfig(settings), scaling: autoscaling.NewFromConfig(settings), metrics: cloudwatch.NewFromConfig(settings),
	}
	m.instance, err = m.read(ctx, "instance-id")
	return m, err
}

// Run attends to the group for as long as serve runs. If the group is waiting
// to terminate the instance, it is then told to go ahead.
func (m *Member) Run(ctx context.Context, host Host, serve func() error) error {
	attending, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	var tasks sync.WaitGroup
	var terminating bool
	tasks.Go(func() {
		if terminating = m.awaitTermination(attending, host); terminating {
			host.Drain(time.Now().Add(m.drainTimeout))
			repeat(attending, m.beat, m.heartbeat)
		}
	})
	err := serve()
	stop()
	tasks.Wait()
	if terminating {
		err = errors.Join(err, m.complete(context.WithoutCancel(ctx)))
	}
	return err
}

// awaitTermination publishes the host's memory until the group lets the host
// go, after which that memory is of use to no new rig.
func (m *Member) awaitTermination(ctx context.Context, host Host) (terminating bool) {
	var publisher sync.WaitGroup
	defer publisher.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	publisher.Go(func() { repeat(ctx, m.beat, func(ctx context.Context) error { return m.publish(ctx, host) }) })
	repeat(ctx, m.poll, func(ctx context.Context) error {
		state, err := m.read(ctx, "autoscaling/target-lifecycle-state")
		if terminating = state == "Terminated"; terminating {
			stop()
		}
		return err
	})
	return terminating
}

// repeat calls AWS until ctx ends, and logs the start of each run of failures.
func repeat(ctx context.Context, interval time.Duration, call func(context.Context) error) {
	for failing := false; ctx.Err() == nil; {
		callCtx, cancel := context.WithTimeout(ctx, callTimeout)
		err := call(callCtx)
		cancel()
		if err != nil && !failing && ctx.Err() == nil {
			slog.Warn("call AWS", "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
		case <-time.After(interval):
		}
	}
}

func (m *Member) read(ctx context.Context, path string) (string, error) {
	item, err := m.metadata.GetMetadata(ctx, &imds.GetMetadataInput{Path: path})
	if err != nil {
		return "", fmt.Errorf("read %s from the instance's metadata: %w", path, err)
	}
	defer item.Content.Close()
	value, err := io.ReadAll(item.Content)
	return string(value), err
}

func (m *Member) publish(ctx context.Context, host Host) error {
	datum := func(name string, bytes uint64) types.MetricDatum {
		return types.MetricDatum{
			MetricName: &name, Value: new(float64(bytes)), Unit: types.StandardUnitBytes,
			Dimensions: []types.Dimension{{Name: new(Dimension), Value: &m.group}},
		}
	}
	free, total := host.Memory()
	_, err := m.metrics.PutMetricData(ctx, &cloudwatch.PutMetricDataInput{
		Namespace: new(Namespace), MetricData: []types.MetricDatum{datum(FreeMetric, free), datum(BudgetMetric, total)},
	})
	return err
}

func (m *Member) heartbeat(ctx context.Context) error {
	_, err := m.scaling.RecordLifecycleActionHeartbeat(ctx, &autoscaling.RecordLifecycleActionHeartbeatInput{
		AutoScalingGroupName: &m.group, LifecycleHookName: new(Hook), InstanceId: &m.instance,
	})
	return err
}

func (m *Member) complete(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := m.scaling.CompleteLifecycleAction(ctx, &autoscaling.CompleteLifecycleActionInput{
		AutoScalingGroupName: &m.group, LifecycleHookName: new(Hook), InstanceId: &m.instance, LifecycleActionResult: new("CONTINUE"),
	})
	return err
}
