package terminal

import (
	"fmt"
	"strings"
	"time"

	"github.com/rigs/rigs/shim/guest"
)

const maxRefusalsNamed = 5

// refusals gives a note on what the gate refused while a failed command ran,
// since the command itself saw only an unknown host.
func (d *driver) refusals(exit guest.Exit, started time.Time) []string {
	if exit.Code == 0 {
		return nil
	}
	var refused []string
	for _, denial := range d.denied() {
		if denial.At.Before(started) {
			continue
		}
		if len(refused) == maxRefusalsNamed {
			refused = append(refused, "and more")
			break
		}
		name := denial.Name
		if denial.Port != 0 {
			name = fmt.Sprintf("%s:%d", name, denial.Port)
		}
		refused = append(refused, fmt.Sprintf("%s (%s)", name, denial.Reason))
	}
	if refused == nil {
		return nil
	}
	return []string{"While this ran, the rig's egress policy refused: " + strings.Join(refused, ", ") + "."}
}
