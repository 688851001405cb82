package strictyaml

import (
	"cmp"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/ffkit/ffkit/record"
)

// A Setter stores the value of one key, or returns why the value is invalid.
type Setter func(value *yaml.Node) error

// NewScalarSetter returns a Setter that converts a scalar's text with parse and stores the result in dst.
func NewScalarSetter[T any](dst *T, parse func(string) (T, error)) Setter {
	return func(value *yaml.Node) (err error) {
		if value.Kind != yaml.ScalarNode {
			return errors.New("expected one value; put it in quotes if it has brackets or a star")
		}
		*dst, err = parse(value.Value)
		return err
	}
}

// ApplySetters is DecodeFields for decoders that return errors, and returns Err. A setter's
// *record.Error keeps its cause and hint; any other error is prefixed with the key.
func (d *Decoder) ApplySetters(n *yaml.Node, mappingName string, setters map[string]Setter) error {
	fields := make(Fields, len(setters))
	for key, set := range setters {
		fields[key] = func(value *yaml.Node) {
			err := set(value)
			if recordErr, ok := errors.AsType[*record.Error](err); ok {
				d.SetError(NewError(d.File, cmp.Or(int(recordErr.Line), value.Line), recordErr.Cause, recordErr.Hint))
			} else if err != nil {
				d.FailAt(value, fmt.Sprintf("%s: %v", key, err), "")
			}
		}
	}
	d.DecodeFields(n, mappingName, fields)
	return d.err
}
