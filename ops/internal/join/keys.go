package join

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// bindKeys builds encoders that give equal values the same key on both sides.
func (p *joinPlan) bindKeys(keys, masterKeys []record.Key, isSorted bool) (err error) {
	hasSharedNames := len(masterKeys) == 0
	switch {
	case p.master.IsEmpty():
		return &record.Error{File: p.master.Name, Cause: "is empty, and has not even a header", Hint: "check the command that wrote it"}
	case hasSharedNames:
		masterKeys = keys
	case len(masterKeys) != len(keys):
		return &record.Error{Cause: fmt.Sprintf("%s names %d columns, and %s %d", option.Key, len(keys), option.WithKey, len(masterKeys)), Usage: true}
	}
	keys, masterKeys = slices.Clone(keys), slices.Clone(masterKeys)
	if err := p.buildEncoders(keys, masterKeys, worker.NewEqualityEncoder); err != nil {
		if recordErr, ok := errors.AsType[*record.Error](err); ok && hasSharedNames && p.keys != nil && recordErr.Usage {
			recordErr.Hint = cmp.Or(recordErr.Hint, fmt.Sprintf("if the key has another name there, give that as %s", option.WithKey))
		}
		return err
	}
	columns, masterColumns := p.keys.Columns(), p.masterKeys.Columns()
	for i := range keys {
		if err := unifyKeys(&keys[i], &masterKeys[i], newKeyColumn(p.stream, columns[i]), newKeyColumn(p.master, masterColumns[i])); err != nil {
			return err
		}
	}
	if !isSorted {
		return p.buildEncoders(keys, masterKeys, worker.NewEqualityEncoder)
	}
	// An untyped key sorts the same on both sides only if both infer the same format.
	sample, masterSample := p.keys.SampleKeys(), p.masterKeys.SampleKeys()
	for i := range keys {
		if keys[i].Type != record.Untyped {
			columns[i], masterColumns[i] = -1, -1
		}
	}
	return p.buildEncoders(keys, masterKeys, func(t *record.Table, keys []record.Key) (*sortkey.Encoder, error) {
		if t == p.stream {
			return sortkey.NewEncoder(t.WithSampleOf(columns, masterSample), keys)
		}
		return sortkey.NewEncoder(t.WithSampleOf(masterColumns, sample), keys)
	})
}

func (p *joinPlan) buildEncoders(keys, masterKeys []record.Key, newEncoder func(*record.Table, []record.Key) (*sortkey.Encoder, error)) (err error) {
	p.keys, err = newEncoder(p.stream, keys)
	if err == nil {
		p.masterKeys, err = newEncoder(p.master, masterKeys)
		err = addTableName(p.master, err)
	}
	return err
}

// A keyColumn describes a key's column on one side. It is zero if the key is not a column.
type keyColumn struct {
	declaredType record.ColumnType
	parser       scalar.ColumnParser
}

func newKeyColumn(t *record.Table, column int) keyColumn {
	if column < 0 {
		return keyColumn{}
	}
	return keyColumn{t.DeclaredColumns[t.Columns[column]].Type, scalar.NewColumnParser(t, column)}
}

// unifyKeys gives a and b the type and modifiers that either has. Each keeps its own format.
func unifyKeys(a, b *record.Key, sideA, sideB keyColumn) error {
	if a.Type != b.Type && a.Type != record.Untyped && b.Type != record.Untyped {
		return &record.Error{Cause: fmt.Sprintf("the keys %q and %q have different types", a.Column, b.Column), Usage: true}
	}
	kind := cmp.Or(a.Type, b.Type)
	isImplicit := kind == record.Untyped
	switch declared := cmp.Or(sideA.declaredType, sideB.declaredType); {
	case kind != record.Untyped:
	case declared.IsNumeric():
		kind = record.Numeric
	case declared == record.DateColumn:
		kind = record.Date
	case declared == record.TextColumn:
		kind = record.Text
	}
	if cause := sideA.parser.DescribeUnitConflict(&sideB.parser); cause != "" && kind == record.Numeric {
		return &record.Error{Cause: cause, Hint: "convert one column with ffmap first"}
	}
	explicitFormat, order, noCase, nullsLow := cmp.Or(a.Format, b.Format), cmp.Or(a.Order, b.Order), a.NoCase || b.NoCase, a.NullsLow || b.NullsLow
	for k, side := range map[*record.Key]keyColumn{a: sideA, b: sideB} {
		k.Type = kind
		k.Order = order
		k.NoCase = noCase
		k.NullsLow = nullsLow
		k.ImplicitType = isImplicit
		if kind == record.Date && k.Format == nil && side.parser.AmbiguityError() != nil {
			k.Format = explicitFormat
		}
		if kind == record.Date && k.Format == nil {
			k.Format = worker.GetDateFormat(&side.parser)
		}
	}
	return nil
}
