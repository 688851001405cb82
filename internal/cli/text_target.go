package cli

import (
	"cmp"
	"os"

	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/writer"
)

// OpenTextTarget opens a target for unstructured text. An empty name means --output, or standard output
// without that flag. It returns a usage error if the target is also an operand.
func (s *Session) OpenTextTarget(name string) (write func(text []byte) error, err error) {
	open := s.OpenOutput
	if name != "" {
		open = func() (*writer.Writer, error) { return s.OpenTarget(name) }
	}
	isReport := name == ""
	name = cmp.Or(name, s.flags.output)
	if target, err := os.Stat(name); err == nil && target.Mode().IsRegular() {
		for _, operand := range s.Operands {
			if input, _ := os.Stat(operand); os.SameFile(input, target) {
				return nil, NewUsageError(name+" is an input, and would be replaced", "name another target")
			}
		}
	}
	dst, err := open()
	if err != nil {
		return nil, err
	}
	dst.DisableCounting()
	dst.DisableFailureMarker()
	if isReport {
		dst.RestrictAccess(s.SourceAccess())
	}
	lines := record.NewHeaderless(record.Layout{}, 1)
	lines.LayoutUnknown = true
	return func(text []byte) error {
		return dst.Write(&record.Block{Data: text, Ends: []uint32{uint32(len(text))}})
	}, dst.Begin(lines)
}
