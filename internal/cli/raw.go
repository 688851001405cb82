package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/reader"
)

// rawFlags lists the record flags that also apply to --raw.
var rawFlags = []string{"indirect", "direct", "output", "allow-empty", "append", "done-marker"}

// CopyRaw publishes the bytes of the operands, unchanged, as the output.
func (s *Session) CopyRaw() (err error) {
	for _, group := range s.flagGroups {
		if group.title == "Flags" || group.title == "Remote" || group.title == "Run" {
			continue
		}
		group.set.VisitAll(func(flag *pflag.Flag) {
			if s.HasFlag(flag.Name) && !slices.Contains(rawFlags, flag.Name) {
				err = NewUsageError(fmt.Sprintf("--%s does not apply to --raw, which reads no records", flag.Name), "omit one of the two flags")
			}
		})
	}
	if err != nil {
		return err
	}
	dst, err := s.Targets.CreateRaw(s.flags.output)
	if err != nil {
		return err
	}
	return reader.CopyRaw(s.Context, dst, s.Operands, s.buildReaderOptions())
}

// AcceptJSONLines reads JSON Lines input as plain lines, unless the flags or the output's name require columns.
func (s *Session) AcceptJSONLines() {
	s.acceptsJSONLines = !s.ReformatsRecords() && !s.HasFlag("out-delimiter") && detect.GetDelimiterForName(s.flags.output) == 0
}
