package strictyaml

import (
	"fmt"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/ffkit/ffkit/internal/notation"
)

// DecodeString returns the scalar n as it is written, so 007 is not a number and no is not a boolean.
// It returns "" for "~". It rejects a tag or an empty anchor, which is usually text that lacks quotes.
func (d *Decoder) DecodeString(n *yaml.Node) string {
	if n.Kind != yaml.ScalarNode || n.Style&yaml.TaggedStyle != 0 || n.Anchor != "" && n.Value == "" {
		d.FailAt(n, "expected one value here", "if it starts with [, {, ! or &, or has a colon and a space, put it on its own lines after |")
	}
	if n.Tag == "!!null" && n.Value == "~" {
		return ""
	}
	return n.Value
}

// DecodeInt returns the decimal integer in n, which must be at least minValue.
func (d *Decoder) DecodeInt(n *yaml.Node, minValue int) int {
	value, err := strconv.Atoi(d.DecodeString(n))
	if err != nil || value < minValue {
		d.FailAt(n, fmt.Sprintf("expected an integer, %d or more", minValue), "")
	}
	return value
}

// DecodeBool returns the boolean in n, in any form that the yaml package accepts.
func (d *Decoder) DecodeBool(n *yaml.Node) (value bool) {
	if n.Decode(&value) != nil {
		d.FailAt(n, "expected true or false", "")
	}
	return value
}

// DecodeDuration returns the duration in n, such as 30s or 1h30m.
func (d *Decoder) DecodeDuration(n *yaml.Node) time.Duration {
	duration, ok := notation.ParseDuration(d.DecodeString(n))
	if !ok {
		d.FailAt(n, "expected a duration such as 30s, 5m or 1h30m", "")
	}
	return duration
}
