// Package faults breaks a fleet of real processes and machines while it is in
// use, and checks what its users were told against what is left.
package faults

import "flag"

var seed = flag.Uint64("seed", 1, "chooses the order of the faults, their victims and the users' pace")
