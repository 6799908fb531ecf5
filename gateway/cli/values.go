package cli

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"
)

// Folder is a flag that names a folder to write in.
type Folder string

// UnmarshalText keeps an unset shell variable from meaning the working directory.
func (f *Folder) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return errors.New("must not be empty")
	}
	*f = Folder(kong.ExpandPath(string(text)))
	return nil
}

// Seconds is a flag that takes 90, 1m30s or 7d.
type Seconds float64

// UnmarshalText refuses zero and less.
func (s *Seconds) UnmarshalText(text []byte) error {
	typed := strings.ToLower(strings.TrimSpace(string(text)))
	if _, err := strconv.ParseFloat(typed, 64); err == nil {
		typed += "s"
	}
	duration, err := time.ParseDuration(typed)
	if number, ok := strings.CutSuffix(typed, "d"); ok {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		duration = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || duration <= 0 {
		return errors.New("must be a time above zero, such as 90, 90s, 1h30m or 7d")
	}
	*s = Seconds(duration.Seconds())
	return nil
}

// Duration converts the flag.
func (s Seconds) Duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }

// Whole rounds the flag up.
func (s Seconds) Whole() int { return int(math.Ceil(float64(s))) }

// Megabytes is a flag that takes 512, 512MB or 12GB. As is usual for memory,
// a GB is 1024 MB.
type Megabytes int

// UnmarshalText refuses less than a megabyte.
func (m *Megabytes) UnmarshalText(text []byte) error {
	typed := strings.ToLower(strings.TrimSpace(string(text)))
	if _, err := strconv.ParseFloat(typed, 64); err == nil {
		typed += "m"
	}
	size, err := humanize.ParseBytes(strings.TrimSuffix(strings.TrimSuffix(typed, "b"), "i") + "ib")
	if err != nil || size < humanize.MiByte || size/humanize.MiByte > math.MaxInt32 {
		return errors.New("must be a size of at least 1MB, such as 512MB or 12GB")
	}
	*m = Megabytes(size / humanize.MiByte)
	return nil
}
