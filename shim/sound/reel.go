package sound

// reelPieces is how far a reader may fall behind before it misses some.
const reelPieces = 10

// Reel keeps the newest pieces, for readers that go at their own pace.
type Reel struct {
	pieces [reelPieces][]byte
	// The pieces kept are those from start up to end, counting all ever added.
	start, end int64
}

// Add keeps a piece, which must not change afterwards.
func (r *Reel) Add(piece []byte) {
	r.pieces[r.end%reelPieces] = piece
	r.end++
	r.start = max(r.start, r.end-reelPieces)
}

// Clear forgets every piece.
func (r *Reel) Clear() { r.start = r.end }

// End is the place of a reader that wants only what is yet to come.
func (r *Reel) End() int64 { return r.end }

// Read gives the newest pieces after a place, up to most, and moves it to the end.
func (r *Reel) Read(place *int64, most int) (pieces [][]byte) {
	for i := max(*place, r.start, r.end-int64(most)); i < r.end; i++ {
		pieces = append(pieces, r.pieces[i%reelPieces])
	}
	*place = r.end
	return pieces
}
