package scalar

import (
	"fmt"
	"sync/atomic"

	"github.com/ffkit/ffkit/record"
)

// A MixedTypeDetector detects text among numbers or dates in a column whose type the sample did not
// determine. It is safe for concurrent use.
type MixedTypeDetector struct {
	hasValue atomic.Bool
	textErr  atomic.Pointer[record.Error]
}

// ObserveValue records that the column has a number or a date.
func (m *MixedTypeDetector) ObserveValue() {
	if !m.hasValue.Load() {
		m.hasValue.Store(true)
	}
}

// HasValue reports whether a number or a date has been observed.
func (m *MixedTypeDetector) HasValue() bool { return m.hasValue.Load() }

// HasText reports whether text has been observed.
func (m *MixedTypeDetector) HasText() bool { return m.textErr.Load() != nil }

// ObserveText records that record row of b has a text value.
func (m *MixedTypeDetector) ObserveText(b *record.Block, row int, text []byte) {
	m.ObserveTextError(b.ErrorAt(row, fmt.Sprintf("%s is text among numbers or dates", record.QuoteExcerpt(text)), getFixOrNullHint()))
}

// ObserveTextError is like ObserveText with the error that Err should return. Only the first error is kept.
func (m *MixedTypeDetector) ObserveTextError(err *record.Error) { m.textErr.CompareAndSwap(nil, err) }

// Err returns the error of the first text value if a number or a date was also observed, and otherwise nil.
func (m *MixedTypeDetector) Err() error {
	if err := m.textErr.Load(); err != nil && m.hasValue.Load() {
		return err
	}
	return nil
}
