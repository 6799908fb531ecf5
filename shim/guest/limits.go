package guest

import "strconv"

// Workload is the cgroup of all commands together.
const Workload = "workload"

// CommandTasks is how many tasks one command may have. All commands together
// may have twice that, so one cannot starve the next. Many more, and a fork bomb
// would run out of memory first, which can kill a bystander.
func CommandTasks(memoryMB int) int { return memoryMB }

// A container whose host keeps its controllers in version 1 cgroups finds them
// under LegacyCgroups, with CommandSlots cgroups for commands ready made.
const (
	LegacyCgroups = "/run/cgroup"
	CommandSlots  = 8
)

// LegacyLimits names those controllers, and the file of each that is the
// agent's to set from Workload down.
var LegacyLimits = map[string]string{"memory": "memory.limit_in_bytes", "pids": "pids.max", "cpu": "cpu.shares"}

// LegacySlot gives a slot's cgroup. Commands share one limit on memory.
func LegacySlot(controller string, slot int) string {
	if controller == "memory" {
		return Workload
	}
	return Workload + "/" + strconv.Itoa(slot)
}
