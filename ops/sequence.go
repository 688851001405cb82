package ops

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/ffkit/ffkit/exact"
	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// Sequence numbers the records in a new first column.
type Sequence struct {
	Resources
	Name  string // of the column; empty means "seq"
	Start int64
	Step  int64  // 0 means 1
	End   *int64 // the last number that may be issued; nil means the limit of int64
	Cycle bool   // after End, restart at Start instead of failing

	// Groups, if not empty, gives each group its own sequence. A group's records need not be adjacent.
	Groups []record.Key

	// State is the path of a file that continues the sequence across runs. A failed run may leave a gap,
	// but no number is ever issued twice.
	State string
	// StateAccess, if set, limits the permissions of that file.
	StateAccess *fileutil.AccessLimit
}

// Run numbers src into dst.
func (s Sequence) Run(ctx context.Context, src record.Source, dst record.Sink) (result Result, err error) {
	s.Name, s.Step = cmp.Or(s.Name, "seq"), cmp.Or(s.Step, 1)
	numbers, err := s.newProgression()
	if err != nil {
		return result, err
	}
	t := src.Table()
	if t.IsEmpty() {
		return result, dst.Begin(t)
	}
	outputTable, err := s.buildTable(t.WithHeader())
	if err != nil {
		return result, err
	}
	if len(s.Groups) > 0 {
		return s.runGroups(ctx, src, dst, outputTable, numbers)
	}
	var state *sequenceState
	if s.State != "" {
		spool := spill.NewSpool(src, s.WorkDir)
		defer spool.Close()
		state, err = openSequenceState(ctx, s.State, s.StateAccess, &numbers, spool)
		if err != nil {
			return result, err
		}
		src = spool
	}
	var issued uint64
	if err = dst.Begin(outputTable); err == nil {
		err = worker.ForEachBlock(ctx, s.Threads, src, func() worker.Steps {
			var first uint64
			w, out := newNumberPrepender(t), worker.NewSinkWriter(dst)
			return worker.Steps{
				OnRead: func(b *record.Block) error {
					if remaining := numbers.countRemaining(issued); remaining < uint64(b.Len()) {
						return numbers.newExhaustedError(b, int(remaining))
					}
					first, issued = issued, issued+uint64(b.Len())
					return state.reserve(issued)
				},
				OnWork: func(b *record.Block) error {
					w.values = numbers.appendValues(w.values[:0], first, b.Len())
					if err := w.prependNumbers(b); err != nil {
						return err
					}
					return out.Prepare(&w.out)
				},
				OnEmit: out.Emit,
			}
		})
	}
	return result, cmp.Or(err, state.close(issued))
}

func (s Sequence) newProgression() (progression, error) {
	p := progression{start: s.Start, step: s.Step, end: math.MaxInt64, cycle: s.Cycle}
	if s.End != nil {
		p.end = *s.End
	} else if s.Step < 0 {
		p.end = math.MinInt64
	}
	p.beginAt(s.Start)
	var cause string
	switch {
	case p.initialCount == 0:
		cause = fmt.Sprintf("steps of %d from %d never reach the end, %d", p.step, p.start, p.end)
	case s.Cycle && s.End == nil:
		cause = fmt.Sprintf("%s needs an %s", option.Cycle, option.End)
	case s.State != "" && len(s.Groups) > 0:
		cause = fmt.Sprintf("%s keeps one sequence, so it cannot be used with %s", option.State, option.SequenceGroups)
	default:
		return p, nil
	}
	return p, &record.Error{Cause: cause, Usage: true}
}

func (s Sequence) buildTable(t *record.Table) (*record.Table, error) {
	if slices.Contains(t.Columns, s.Name) {
		return nil, worker.NewDuplicateColumnError(t, s.Name)
	}
	header := append(t.AppendValue(nil, []byte(s.Name)), t.Delimiter)
	return t.Derive(append(header, t.Header...)), nil
}

// A numberPrepender prepends values[i] as a field to record i of a block.
type numberPrepender struct {
	converter *csvConverter
	delimiter byte
	values    []int64
	out       record.Block
}

func newNumberPrepender(t *record.Table) *numberPrepender {
	return &numberPrepender{converter: newCSVConverter(t), delimiter: cmp.Or(t.Delimiter, ',')}
}

func (w *numberPrepender) prependNumbers(b *record.Block) error {
	b, err := w.converter.convert(b)
	if err != nil {
		return err
	}
	data := slices.Grow(w.out.Data[:0], len(b.Data)+9*b.Len())
	ends := slices.Grow(w.out.Ends[:0], b.Len())[:b.Len()]
	start := uint32(0)
	// In nine of ten increments only the last digit changes. digits then still holds the text of the
	// previous number, and adding unit increments its last digit.
	var digits, unit uint64
	var length, untilCarry int
	for i, end := range b.Ends {
		switch v := w.values[i]; {
		case untilCarry > 0 && v == w.values[i-1]+1:
			digits += unit
			untilCarry--
			data = binary.LittleEndian.AppendUint64(data, digits)[:len(data)+length]
		case v < 0 && w.delimiter == '-':
			data = append(exact.AppendInt(append(data, '"'), v), '"')
			untilCarry = 0
		default:
			before := len(data)
			data = exact.AppendInt(data, v)
			untilCarry = 0
			if 0 < v && v < 1e8 {
				length = len(data) - before
				digits = binary.LittleEndian.Uint64(data[before : before+8])
				unit = 1 << (8*length - 8)
				untilCarry = int('9' - data[len(data)-1])
			}
		}
		data = append(append(data, w.delimiter), b.Data[start:end]...)
		ends[i] = uint32(len(data))
		start = end
	}
	w.out.Data, w.out.Ends = data, ends
	w.out.CopyOriginFrom(b)
	return nil
}
