package join

import (
	"context"
	"fmt"
	"slices"

	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// A joinPlan is the state that joins and lookups share: the keys of both sides, and the output columns.
type joinPlan struct {
	spill.Resources
	ctx          context.Context
	spilledBytes *int64

	stream, master   *record.Table
	keys, masterKeys *sortkey.Encoder
	columns          []int // master columns that are appended
	table            *record.Table
	defaultTail      []byte // appended to a record that has no match

	policy                   Policy // empty for a join
	keepsStream, keepsMaster bool   // whether the unmatched records of that side are written
	requiresMatch            bool
	dst, unmatched           record.Sink
	hasBegun                 bool
}

// listNonKeyColumns returns the master's columns that are not in its key.
func (p *joinPlan) listNonKeyColumns() (columns []int) {
	for column := range p.master.Columns {
		if !slices.Contains(p.masterKeys.Columns(), column) {
			columns = append(columns, column)
		}
	}
	return columns
}

// bindColumns builds the output table. Each of columns gets defaultValue in an unmatched record.
func (p *joinPlan) bindColumns(columns []int, defaultValue string) {
	names := slices.Clone(p.stream.Columns)
	usedNames, isGenerated := worker.NewNameSet(names), p.master.HasGeneratedNames()
	usesNumberedNames := isGenerated && p.stream.HasGeneratedNames() && !p.stream.IsPlainLines() && !p.stream.IsWrappedLines()
	for _, column := range columns {
		name := p.master.Columns[column]
		switch {
		case usesNumberedNames:
			name = fmt.Sprintf("_%d", len(names)+1)
		case isGenerated:
			name = "with" + name // otherwise a target would treat the header as generated, and drop it
		}
		names = append(names, usedNames.AddUnique(name))
	}
	p.columns, p.table = columns, p.stream.ExtendColumns(names[len(p.stream.Columns):]...)
	p.table.MixedSources = p.table.MixedSources || p.master.SourceDelimiter() != p.stream.SourceDelimiter()
	if p.stream.Header == nil && p.master.HasGeneratedNames() && !p.stream.IsPlainLines() {
		p.table.Header = nil
	}
	for range columns {
		p.defaultTail = p.table.AppendValue(append(p.defaultTail, p.table.Delimiter), []byte(defaultValue))
	}
}

// beginSinks calls Begin on the sinks. Repeated calls do nothing.
func (p *joinPlan) beginSinks() error {
	if p.hasBegun {
		return nil
	}
	p.hasBegun = true
	if err := p.master.HeaderGuess.RequireConfirmed(); err != nil {
		return err
	}
	if err := p.dst.Begin(p.table); err != nil {
		return err
	}
	return worker.BeginAll(p.stream, p.unmatched)
}
