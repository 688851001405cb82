// Package notation parses the duration and glob syntax that flags, workflows and file lists share.
package notation

import (
	"strings"
	"time"
)

// ParseDuration parses a non-negative duration such as "1h 30m". A bare number means seconds.
func ParseDuration(text string) (d time.Duration, ok bool) {
	d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		d, err = time.ParseDuration(text + "s")
	}
	return d, err == nil && d >= 0
}
