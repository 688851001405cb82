package ops

import (
	"context"

	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// Copy writes every record unchanged.
type Copy struct {
	Resources
	// AddHeader generates a header if the source has none, and writes plain lines as one CSV column.
	AddHeader bool
}

// Run copies src to dst.
func (c Copy) Run(ctx context.Context, src record.Source, dst record.Sink) (Result, error) {
	t := src.Table()
	if c.AddHeader {
		t = t.WithHeader()
	}
	if err := dst.Begin(t); err != nil {
		return Result{}, err
	}
	return Result{}, worker.ForEachBlock(ctx, c.Threads, src, func() worker.Steps {
		out := worker.NewSinkWriter(dst)
		if t.Layout == src.Table().Layout {
			return worker.Steps{OnWork: out.Prepare, OnEmit: out.Emit}
		}
		converter := newCSVConverter(src.Table())
		return worker.Steps{
			OnWork: func(b *record.Block) (err error) {
				b, err = converter.convert(b)
				if err != nil {
					return err
				}
				return out.Prepare(b)
			},
			OnEmit: out.Emit,
		}
	})
}

// A csvConverter converts blocks to the layout of [record.Table.WithHeader]: plain lines become one CSV column.
type csvConverter struct {
	recoder record.Recoder
	block   record.Block
}

func newCSVConverter(t *record.Table) *csvConverter {
	return &csvConverter{recoder: record.Recoder{From: t, To: t.CSV()}}
}

func (t *csvConverter) convert(b *record.Block) (*record.Block, error) {
	if !t.recoder.From.IsPlainLines() {
		return b, nil
	}
	err := t.recoder.Recode(&t.block, b)
	t.block.CopyOriginFrom(b)
	return &t.block, err
}
