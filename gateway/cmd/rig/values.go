package main

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"
)

// folder is a flag that names a folder to write in.
type folder string

// UnmarshalText keeps an unset shell variable from meaning the working directory.
func (f *folder) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return errors.New("must not be empty")
	}
	*f = folder(kong.ExpandPath(string(text)))
	return nil
}

// seconds is a flag that takes 90 or 1m30s.
type seconds float64

func (s *seconds) UnmarshalText(text []byte) error {
	typed := strings.ToLower(strings.TrimSpace(string(text)))
	duration, err := time.ParseDuration(typed)
	if err != nil {
		duration, err = time.ParseDuration(typed + "s")
	}
	if err != nil || duration <= 0 {
		return errors.New("must be a time above zero, such as 90, 90s or 2h")
	}
	*s = seconds(duration.Seconds())
	return nil
}

// megabytes is a flag that takes 512, 512MB or 12GB. As is usual for memory,
// a GB is 1024 MB.
type megabytes int

func (m *megabytes) UnmarshalText(text []byte) error {
	typed := strings.ToLower(strings.TrimSpace(string(text)))
	if _, err := strconv.ParseFloat(typed, 64); err == nil {
		typed += "m"
	}
	size, err := humanize.ParseBytes(strings.TrimSuffix(strings.TrimSuffix(typed, "b"), "i") + "ib")
	if err != nil || size < humanize.MiByte || size/humanize.MiByte > math.MaxInt32 {
		return errors.New("must be a size of at least 1MB, such as 512MB or 12GB")
	}
	*m = megabytes(size / humanize.MiByte)
	return nil
}
