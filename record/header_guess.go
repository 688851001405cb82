package record

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/ffkit/ffkit/internal/ascii"
	"github.com/ffkit/ffkit/internal/option"
)

// A HeaderGuess records that detection could not tell whether the first row is a header. Every table
// derived from the source shares it, so that a column reference anywhere in a command resolves it. A
// nil HeaderGuess means that the header is unambiguous.
type HeaderGuess struct {
	File     string
	FirstRow []string // the values of the ambiguous row
	IsHeader bool     // the row was read as the header
	// Reported is set once the guess has been reported to the user, or if it needs no report.
	Reported bool

	confirmed, refuted atomic.Bool
}

// Confirm marks the guess as correct.
func (g *HeaderGuess) Confirm() {
	if g != nil {
		g.confirmed.Store(true)
	}
}

// ObserveName uses a column name that the user referenced as evidence. A value of the first
// row shows that the row is a header, and a generated name shows that it is not.
func (g *HeaderGuess) ObserveName(name string) {
	switch {
	case g == nil:
	case AlignColumns([]string{name}, g.FirstRow)[0] < 0 || ascii.CountLeadingDigits([]byte(name)) == len(name):
		if !g.IsHeader && isGeneratedName(name) {
			g.Confirm()
		}
	case g.IsHeader:
		g.Confirm()
	default:
		g.refuted.Store(true)
	}
}

// IsUnconfirmed reports whether the first row is still ambiguous.
func (g *HeaderGuess) IsUnconfirmed() bool { return g != nil && !g.confirmed.Load() }

// IsRefuted reports whether the first row was read as a record, and the user referenced one of its values as a column name.
func (g *HeaderGuess) IsRefuted() bool { return g.IsUnconfirmed() && g.refuted.Load() }

// MayHideRecord reports whether the header is unconfirmed, and so may be a record.
func (g *HeaderGuess) MayHideRecord() bool { return g.IsUnconfirmed() && g.IsHeader }

// RequireConfirmed returns an error if the header may be a record. An operation that would omit that record
// from its result calls it after binding its columns.
func (g *HeaderGuess) RequireConfirmed() error {
	if !g.MayHideRecord() {
		return nil
	}
	return &Error{
		File: g.File, Cause: fmt.Sprintf("cannot tell whether the first row (%s) is a header or a record, which would be dropped", g.describeRow()),
		Hint: fmt.Sprintf("give %s or %s to the command that reads the file", option.HasHeader, option.NoHeader),
	}
}

// HasValueIn reports whether any value of the first row is among columns.
func (g *HeaderGuess) HasValueIn(columns []string) bool {
	return slices.ContainsFunc(g.FirstRow, func(value string) bool { return slices.Contains(columns, value) })
}

// FormatNotice returns the warning that reports the guess to the user.
func (g *HeaderGuess) FormatNotice() string {
	role := "a record"
	if g.IsHeader {
		role = "the header"
	}
	return fmt.Sprintf("%s: guessed that the first row (%s) is %s; give %s or %s", g.File, g.describeRow(), role, option.HasHeader, option.NoHeader)
}

func (g *HeaderGuess) describeRow() string {
	const maxValues = 3
	list := (&Table{Columns: g.FirstRow[:min(len(g.FirstRow), maxValues)]}).FormatColumnList()
	if len(g.FirstRow) > maxValues {
		list += ", ..."
	}
	return list
}
