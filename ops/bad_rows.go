package ops

import (
	"cmp"
	"slices"
	"sync"

	"github.com/ffkit/ffkit/record"
)

// BadRows is a [record.Rejecter] that counts bad rows and keeps the errors of the earliest.
type BadRows struct {
	MaxErrors int             // maximum length of FirstErrors
	Next      record.Rejecter // if not nil, it also receives every row

	mu          sync.Mutex
	Count       int64
	FirstErrors []record.Error // sorted by line
}

// Reject implements [record.Rejecter].
func (r *BadRows) Reject(bad record.BadRow) error {
	r.mu.Lock()
	r.Count++
	index, _ := slices.BinarySearchFunc(r.FirstErrors, bad.Line, func(e record.Error, line int64) int { return cmp.Compare(e.Line, line) })
	if index < r.MaxErrors {
		r.FirstErrors = slices.Insert(r.FirstErrors[:min(len(r.FirstErrors), r.MaxErrors-1)], index, *bad.Error)
	}
	r.mu.Unlock()
	if r.Next == nil {
		return nil
	}
	return r.Next.Reject(bad)
}
