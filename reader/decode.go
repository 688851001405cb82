package reader

import (
	"bytes"
	"slices"
	"sync"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/record"
)

// A decodePipeline converts the rows of files of one fileKind to records of the reader's table. It is safe for concurrent use.
type decodePipeline struct {
	plan            format.Plan
	rejectedRowPlan format.Plan // the steps of plan that a rejected row must pass to count in the totals
	rejects         record.Rejecter
	kind            fileKind
	// onlyCountsFields is set if the plan changes no record and drops none, so it can run in any order.
	onlyCountsFields bool

	mu          sync.Mutex
	idleWorkers []*decodeWorker
}

// A fileKind holds the properties of a file that determine its decodePipeline.
type fileKind struct {
	tableLayout, rawLayout record.Layout
	header                 string
	columnCount            int
	hasCharset, hasRecoder bool
}

// getPipeline returns the pipeline for f, or nil if its rows need no decoding. Consecutive files of one
// kind share a pipeline, because its buffers may be far larger than the files.
func (r *Reader) getPipeline(f *file, fileTable *record.Table) *decodePipeline {
	kind := fileKind{fileTable.Layout, f.layout, string(fileTable.Header), len(fileTable.Columns), f.charset.NeedsTranscoding(), r.recoder != nil}
	if r.pipeline == nil || r.pipeline.kind != kind {
		r.pipeline = r.newPipeline(f, fileTable)
		r.pipeline.kind = kind
	}
	if len(r.pipeline.plan) == 0 && !r.options.Trailer.hasChecks() {
		return nil
	}
	return r.pipeline
}

func (r *Reader) newPipeline(f *file, fileTable *record.Table) *decodePipeline {
	var decodeSteps, fileColumnSteps format.Plan
	if f.charset.NeedsTranscoding() && !f.charset.IsUTF16() {
		decodeSteps = append(decodeSteps, func() format.Step { return format.NewDecodedCheck(f.charset) })
	}
	if f.decoder != nil {
		decodeSteps = append(decodeSteps, f.decoder.NewStep)
	}
	if r.options.KeepEmpty && !fileTable.IsPlainLines() && !r.options.Verbatim {
		decodeSteps = append(decodeSteps, func() format.Step { return newPaddingStep(fileTable) })
	}
	countsFields := r.options.shouldCheckFieldCount() && !r.options.isFixedWidth() && !fileTable.IsPlainLines()
	if countsFields {
		decodeSteps = append(decodeSteps, func() format.Step { return newFieldCountStep(fileTable) })
	}
	if c := r.recoder; c != nil {
		decodeSteps = append(decodeSteps, format.NewAlignmentPlan(c.From, r.table, c.Order)...)
	}
	if r.options.FileColumn != "" {
		fileColumnSteps = r.newFileColumnPlan()
	}
	p := &decodePipeline{plan: slices.Concat(decodeSteps, r.validationPlan, fileColumnSteps), rejectedRowPlan: slices.Concat(decodeSteps, r.picturePlan, fileColumnSteps), rejects: r.options.Rejects}
	p.onlyCountsFields = countsFields && len(p.plan) == 1 && p.rejects == nil
	return p
}

// A rejectingStep runs an instance of a plan, and sends bad rows to a Rejecter.
type rejectingStep struct {
	step   format.Step
	filter record.RejectFilter
}

func newRejectingStep(plan format.Plan, rejects record.Rejecter) *rejectingStep {
	return &rejectingStep{step: plan.NewStep(), filter: record.RejectFilter{Rejects: rejects}}
}

func (s *rejectingStep) processBlock(in *record.Block) (out *record.Block, err error) {
	_, err = s.filter.FilterBadRows(in, func(b *record.Block) (err error) {
		out, err = s.step(b)
		return err
	})
	return out, err
}

// A decodeWorker holds the steps and buffers that one goroutine uses.
type decodeWorker struct {
	mainStep, rejectedRowStep *rejectingStep
	counter                   *totalsCounter
}

func (p *decodePipeline) acquireWorker(validator *trailerValidator) *decodeWorker {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idleWorkers) - 1; last >= 0 {
		w := p.idleWorkers[last]
		p.idleWorkers = p.idleWorkers[:last]
		return w
	}
	if validator == nil {
		return &decodeWorker{mainStep: newRejectingStep(p.plan, p.rejects)}
	}
	c := validator.newCounter()
	count := format.Plan{func() format.Step { return c.countBlock }}
	return &decodeWorker{newRejectingStep(slices.Concat(p.plan, count), p.rejects), newRejectingStep(slices.Concat(p.rejectedRowPlan, count), record.Discard{}), c}
}

// decodeBlock decodes b in place, and adds its totals to validator unless that is nil.
func (p *decodePipeline) decodeBlock(b *record.Block, validator *trailerValidator) error {
	w := p.acquireWorker(validator)
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.idleWorkers = append(p.idleWorkers, w)
	}()
	raw := b.MoveToRaw()
	out, err := w.mainStep.processBlock(raw)
	if err == nil && validator != nil {
		// The trailer's totals include the rejected rows.
		counted := out
		if out.Len() < raw.Len() {
			counted, _ = w.rejectedRowStep.processBlock(raw)
		}
		err = validator.addBlock(w.counter, raw.Len(), counted.Len())
	}
	if err != nil {
		return err
	}
	b.Swap(out)
	if out != raw {
		b.Origin.Raw = raw
	}
	return nil
}

func newFieldCountStep(t *record.Table) format.Step {
	return func(in *record.Block) (*record.Block, error) { return in, t.CheckFieldCount(in) }
}

// newPaddingStep returns a step that replaces each blank row with a record of nulls, one per column of t.
func newPaddingStep(t *record.Table) format.Step {
	pad := format.NewRewriteStep(func(out, in *record.Block) error {
		for row := range in.Len() {
			text, eol := t.SplitEOL(in.Record(row))
			if t.IsBlank(in.Record(row)) && bytes.Count(text, []byte{t.Delimiter}) != len(t.Columns)-1 {
				text = bytes.Repeat([]byte{t.Delimiter}, len(t.Columns)-1)
			}
			out.Data = append(append(out.Data, text...), eol...)
			out.EndRecord()
		}
		return nil
	})
	return func(in *record.Block) (*record.Block, error) {
		if in.HasBlankRow(t.Layout) {
			return pad(in)
		}
		return in, nil
	}
}

// newFileColumnPlan returns a plan that appends the name of its file to each record.
func (r *Reader) newFileColumnPlan() format.Plan {
	var plan format.Plan
	t := r.table
	if t.IsPlainLines() {
		plan = format.Plan{format.NewRecodeConstructor(t, t.CSV(), nil)}
		t = t.WithHeader()
	}
	return append(plan, func() format.Step { return newFieldCountStep(t) }, func() format.Step {
		var field []byte
		return format.NewRewriteStep(func(out, in *record.Block) error {
			field = t.AppendValue(append(field[:0], t.Delimiter), []byte(in.Origin.Name))
			for row := range in.Len() {
				text, eol := t.SplitEOL(in.Record(row))
				out.Data = append(append(append(out.Data, text...), field...), eol...)
				out.EndRecord()
			}
			return nil
		})
	})
}
