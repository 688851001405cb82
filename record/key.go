package record

import (
	"fmt"
	"strconv"
	"strings"
)

// A KeyType specifies how a key's values are compared.
type KeyType uint8

// The key types.
const (
	// Untyped orders numbers by value and then by their text, then text by bytes.
	Untyped KeyType = iota
	// Numeric orders by numeric value only, and rejects text.
	Numeric
	// Text orders every value by its bytes.
	Text
	// Natural orders runs of digits by value and the rest by bytes, so file2 comes before file10.
	Natural
	// Date orders by time, and rejects values that do not match the key's format.
	Date
)

// A Direction is the sort direction of a key.
type Direction uint8

// The directions. A key whose Order is zero uses the operation's default.
const (
	Ascending Direction = iota + 1
	Descending
)

// A Key is one column, or range of bytes, to order or group by. Nulls are the highest value.
type Key struct {
	Column   string // a name, a position from 1, or a range of the record's bytes such as @5-14
	Type     KeyType
	Order    Direction
	NoCase   bool
	NullsLow bool
	Decimal  DecimalSeparator // zero means that it is inferred from the sample
	Format   *DateFormat      // for Date

	// Lenient makes an untyped key treat dates and numbers in other formats as text. Use it for a
	// key that only breaks ties.
	Lenient bool
	// ImplicitType is set if the operation chose Type. Only an explicit Text accepts values that are not UTF-8.
	ImplicitType bool

	Position int // one-based; if nonzero, it overrides Column
}

// KeyModifiers lists the modifiers that may follow a column name, for help text and error messages.
const KeyModifiers = "asc, desc, text, num, nocase, natural, nulls-low, decimal-point, decimal-comma, date=FORMAT"

// ParseKeys parses comma-separated keys of the form COLUMN[:MODIFIER...]. A name that contains a comma
// must be in double quotes.
func ParseKeys(spec string) ([]Key, error) {
	var keys []Key
	csv := Layout{Delimiter: ','}
	for rest := spec; ; {
		end := csv.findQuotedEnd([]byte(rest))
		for end < len(rest) && (rest[end] != ',' || strings.Contains(rest[:end], ":date=") && strings.HasPrefix(rest[end:], ", ")) {
			end++
		}
		key, err := parseKey(rest[:end])
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
		if end == len(rest) {
			return keys, nil
		}
		rest = rest[end+1:]
	}
}

// parseKey parses modifiers from right to left, so that a column name may contain a colon.
func parseKey(spec string) (Key, error) {
	var k Key
	rest, format, isDate := strings.Cut(spec, ":date=")
	if isDate {
		k.Type = Date
	}
	// The format should come last, but modifiers after it are unambiguous and are accepted.
	format, afterOK := k.cutModifiers(format)
	rest, beforeOK := k.cutModifiers(rest)
	if !afterOK || !beforeOK {
		return k, &Error{Cause: fmt.Sprintf("the modifiers of key %q contradict each other", spec), Usage: true}
	}
	if isDate {
		var err error
		k.Format, err = ParseDateFormat(format)
		if err != nil {
			return k, err
		}
	}
	var scratch []byte
	k.Column = string(Layout{Delimiter: ','}.Unquote([]byte(rest), &scratch))
	if k.Column == "" {
		return k, &Error{Cause: fmt.Sprintf("key %q names no column", spec), Usage: true}
	}
	return k, nil
}

// cutModifiers applies and removes the modifiers that end text. It reports false if one
// contradicts another.
func (k *Key) cutModifiers(text string) (rest string, ok bool) {
	for i := strings.LastIndexByte(text, ':'); i >= 0; i = strings.LastIndexByte(text, ':') {
		if result := k.applyModifier(text[i+1:]); result != modifierApplied {
			return text, result == modifierUnknown
		}
		text = text[:i]
	}
	return text, true
}

type modifierResult uint8

const (
	modifierUnknown modifierResult = iota
	modifierApplied
	modifierConflict
)

func (k *Key) applyModifier(word string) modifierResult {
	switch strings.ToLower(strings.TrimSpace(word)) {
	case "asc":
		return setOnce(&k.Order, Ascending)
	case "desc":
		return setOnce(&k.Order, Descending)
	case "text":
		return setOnce(&k.Type, Text)
	case "num":
		return setOnce(&k.Type, Numeric)
	case "natural":
		return setOnce(&k.Type, Natural)
	case "nocase":
		return setOnce(&k.NoCase, true)
	case "nulls-low":
		return setOnce(&k.NullsLow, true)
	case "decimal-point":
		return setOnce(&k.Decimal, DecimalPoint)
	case "decimal-comma":
		return setOnce(&k.Decimal, DecimalComma)
	}
	return modifierUnknown
}

func setOnce[T comparable](field *T, value T) modifierResult {
	var unset T
	if *field != unset && *field != value {
		return modifierConflict
	}
	*field = value
	return modifierApplied
}

// ParseByteRange parses @5-14, @5- or @5 into the zero-based, half-open range [from, to).
func ParseByteRange(spec string) (from, to int, ok bool) {
	spec, ok = strings.CutPrefix(spec, "@")
	first, last, hasDash := strings.Cut(spec, "-")
	from, err := strconv.Atoi(first)
	if !ok || err != nil || from < 1 {
		return 0, 0, false
	}
	switch {
	case !hasDash:
		to = from
	case last == "":
		to = 1<<31 - 1
	default:
		to, err = strconv.Atoi(last)
	}
	return from - 1, to, err == nil && to >= from
}
