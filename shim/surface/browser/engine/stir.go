package engine

import (
	"context"
	"fmt"
	"math/rand/v2"
)

// Stirrer is a Browser that can do some of Reseed in a fork of a used machine.
type Stirrer interface {
	// Stir keeps every page and cookie as it is.
	Stir(ctx context.Context) error
}

// stirScript replaces Math.random, which no engine can reseed, with the generator
// sfc32. It spares one that the page has put there, and is bound so as not to be
// taken for such by the next fork.
const stirScript = `(() => {
	if (!String(Math.random).includes("[native code]")) return;
	let [a, b, c, d] = [%d, %d, %d, %d].map((salt) => salt ^ (Math.random() * 2 ** 32));
	const next = () => {
		const word = (a + b + d) | 0;
		d = (d + 1) | 0;
		a = b ^ (b >>> 9);
		b = (c + (c << 3)) | 0;
		c = (((c << 21) | (c >>> 11)) + word) | 0;
		return word >>> 0;
	};
	Math.random = (() => ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53).bind();
})()`

// StirScript gives a script after which a document's Math.random differs from
// that of any document that has run another.
func StirScript() string {
	return fmt.Sprintf(stirScript, rand.Uint32(), rand.Uint32(), rand.Uint32(), rand.Uint32()) //nolint:gosec // Math.random keeps no secret.
}
