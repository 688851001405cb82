package format

import "github.com/ffkit/ffkit/record"

// A Step converts or validates the records of a block, one to one, and stops at the first bad row. It
// returns in, or its own block, which is valid until the next call.
type Step func(in *record.Block) (*record.Block, error)

// A Plan lists the constructors of steps that run in sequence. Steps have state, so each goroutine builds its own.
type Plan []func() Step

// NewStep returns a step that runs all the steps of p.
func (p Plan) NewStep() Step {
	steps := make([]Step, len(p))
	for i, newStep := range p {
		steps[i] = newStep()
	}
	return func(b *record.Block) (_ *record.Block, err error) {
		for i := 0; i < len(steps) && err == nil && b.Len() > 0; i++ {
			b, err = steps[i](b)
		}
		return b, err
	}
}

// NewRewriteStep returns a step that calls rewrite with an empty, reused block out, and returns that block.
func NewRewriteStep(rewrite func(out, in *record.Block) error) Step {
	var out record.Block
	return func(in *record.Block) (*record.Block, error) {
		out.Reset()
		err := rewrite(&out, in)
		out.CopyOriginFrom(in)
		return &out, err
	}
}

// NewRecodeConstructor returns the constructor of a step that applies a [record.Recoder] with these fields.
func NewRecodeConstructor(from *record.Table, to record.Layout, order []int) func() Step {
	return func() Step { return NewRewriteStep((&record.Recoder{From: from, To: to, Order: order}).Recode) }
}

var nonASCII = record.NewByteSet("\x80")
