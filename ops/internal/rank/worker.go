package rank

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ffkit/ffkit/internal/hashtab"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
)

// A rankWorker computes the group key and the rank key of each row.
type rankWorker struct {
	worker.Splitter
	rankKeys
	heaps      *topNHeaps
	groups     *sortkey.Encoder
	mixedTypes []scalar.MixedTypeDetector // one per key

	groupKeys   hashtab.Keys
	encodedKeys record.Block // the rank key of each row
	rows        []int32
}

func (w *rankWorker) Start(b *record.Block) error {
	err := w.Splitter.Start(b)
	w.groups.LoadIndexed(b, w.Fields)
	w.keys.LoadIndexed(b, w.Fields)
	return err
}

func (w *rankWorker) Process(from int, _ bool) (to int, err error) {
	first := w.groupKeys.Len()
	limit, err := w.groupKeys.AppendRows(w.groups, from, min(from+hashtab.BatchSize, w.Input.Len()))
	for to = from; to < limit; to++ {
		data, keyErr := w.keys.Append(w.encodedKeys.Data, to)
		if keyErr != nil {
			err = w.addTypeHint(keyErr, to)
			break
		}
		if len(w.untypedParts) > 0 {
			data = w.appendUntypedKey(data[:len(w.encodedKeys.Data)], to)
		}
		w.encodedKeys.Data = data
		w.rows = append(w.rows, int32(to))
		w.encodedKeys.EndRecord()
	}
	w.groupKeys.Truncate(first + to - from)
	w.groupKeys.Hash(w.heaps.seed)
	return to, err
}

// appendUntypedKey appends the rank key of a valid row, such that equal numbers also tie in untypedParts. It records
// the kinds of value that those parts contain.
func (w *rankWorker) appendUntypedKey(dst []byte, row int) []byte {
	for part := range w.heaps.Keys {
		value := w.keys.Value(part, row)
		switch {
		case len(value) == 0 || !slices.Contains(w.untypedParts, part):
		case scalar.IsNumber(value) || scalar.IsDate(value):
			w.mixedTypes[part].ObserveValue()
			if key, err := w.numeric.AppendPart(dst, part, value); err == nil {
				dst = key
				continue
			}
		case !w.mixedTypes[part].HasText():
			w.mixedTypes[part].ObserveText(w.Input, row, value)
		}
		dst, _ = w.keys.AppendPart(dst, part, value)
	}
	return dst
}

// addTypeHint changes the hint of keyErr if the failing key's type was inferred and not given by the user.
func (w *rankWorker) addTypeHint(keyErr error, row int) error {
	for part, key := range w.heaps.Keys {
		value := w.keys.Value(part, row)
		if _, err := w.keys.AppendPart(nil, part, value); err == nil {
			continue
		}
		if recordErr, ok := errors.AsType[*record.Error](keyErr); ok && key.Type == record.Untyped && !strings.Contains(recordErr.Hint, ":text") {
			recordErr.Hint = fmt.Sprintf("fix the value, name it with %s if it stands for none, or compare bytes with %s:text", option.Null, key.Column)
		}
		break
	}
	return keyErr
}

func (w *rankWorker) IsFull() bool   { return false }
func (w *rankWorker) Prepare() error { return nil }

func (w *rankWorker) Flush() (err error) {
	for from := 0; from < len(w.rows) && err == nil; {
		to := min(from+w.heaps.Estimator.BatchSize(), len(w.rows))
		from, err = to, w.heaps.addRows(w, from, to)
	}
	w.groupKeys.Reset()
	w.encodedKeys.Reset()
	w.rows = w.rows[:0]
	return err
}
