package scalar

import (
	"unicode/utf8"

	"github.com/ffkit/ffkit/internal/ascii"
)

// A Kind is the type of a single value.
type Kind uint8

// The kinds.
const (
	NullKind Kind = iota
	TextKind
	NumberKind
	DateKind
)

// ClassifyValue returns the kind of value, in any format. A missing-value marker such as N/A is NullKind.
func ClassifyValue(value []byte) Kind {
	switch {
	case len(value) == 0 || IsMissingMarker(value):
		return NullKind
	case !MayHaveDigit(value):
	case IsNumber(value):
		return NumberKind
	case IsCommonDate(value):
		return DateKind
	}
	return TextKind
}

// MayHaveDigit is a fast test that returns false if value is ASCII with no digit. Any other byte may be part of a Unicode digit.
func MayHaveDigit(value []byte) bool {
	for _, c := range value {
		if ascii.IsDigit(c) || c >= utf8.RuneSelf {
			return true
		}
	}
	return false
}

// IsMissingMarker reports whether value is a common marker for missing data, such as N/A or #DIV/0!.
func IsMissingMarker(value []byte) bool {
	switch string(value) {
	case "N/A", "n/a", "NA", "NULL", "null", "Null", "None", `\N`, "-", "--", "?", ".",
		"NaN", "nan", "NaT", "Inf", "inf", "-Inf", "-inf", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!":
		return true
	}
	return false
}

// HaveSamePattern reports whether a and b contain digits and differ only in their runs of digits, as E01 and E02 do.
func HaveSamePattern(a, b []byte) bool {
	digits := false
	for len(a) > 0 && len(b) > 0 {
		i, j := ascii.CountLeadingDigits(a), ascii.CountLeadingDigits(b)
		switch {
		case i > 0 && j > 0:
			a, b, digits = a[i:], b[j:], true
		case a[0] == b[0]:
			a, b = a[1:], b[1:]
		default:
			return false
		}
	}
	return digits && len(a)+len(b) == 0
}

// MaxInferenceRows is the maximum number of sample rows from which a header or a shared decimal separator is inferred.
const MaxInferenceRows = 200
