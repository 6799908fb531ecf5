// Package browser is the surface of a rig that shows web pages. It holds every
// verb, and drives any engine through the interfaces of package engine.
package browser

import "github.com/rigs/rigs/shim/surface/browser/engine"

// Surface implements surface.Surface for one engine.
type Surface struct{ Engine engine.Engine }
