package reader

import (
	"strings"

	"github.com/ffkit/ffkit/record"
)

// maxSampledInputs limits how many inputs are opened a second time to extend the sample.
const maxSampledInputs = 64

// extendSample adds records of later files to the sample of a short first file. Otherwise a file with
// one row or none would determine the date and number formats of all the others.
func (r *Reader) extendSample() {
	if r.current == nil || !r.current.atEOF || r.options.Verbatim || r.options.Union {
		return
	}
	later := r.inputs[r.openedCount:]
	for _, in := range later[:min(len(later), maxSampledInputs)] {
		if !in.isRereadable() || !r.addToSample(in) {
			return
		}
	}
}

// isRereadable reports whether in can be read without affecting a later read. On some systems,
// opening /dev/fd/N shares that descriptor's offset.
func (in input) isRereadable() bool {
	return in.spooled != nil || !in.isRemote && in.path != "" && in.size >= 0 && !strings.HasPrefix(in.path, "/dev/")
}

// addToSample appends the records of in to the sample, and reports whether all of them fit. It ignores
// errors, which the main read reports later.
func (r *Reader) addToSample(in input) bool {
	probe := &Reader{ctx: r.ctx, options: r.options, tableDefinition: r.tableDefinition, inputs: []input{in}}
	if probe.options.Rejects != nil {
		probe.options.Rejects = record.Discard{}
	}
	probe.options.Notice = nil
	probe.options.blockSize = min(r.options.blockSize, record.SampleSize)
	defer probe.Close()
	if probe.openFirst() != nil {
		return false
	}
	sample := &r.outputTable.Sample
	for b := new(record.Block); probe.Next(b) == nil; {
		for i := range b.Len() {
			if len(r.outputTable.Header)+len(sample.Data)+len(b.Record(i)) > record.SampleSize {
				return false
			}
			sample.Append(b.Record(i))
		}
	}
	return true
}
