package cli

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/ffkit/ffkit/internal/notation"
	"github.com/ffkit/ffkit/record"
)

// Keys is a flag value that accumulates keys.
type Keys []record.Key

// Set appends the keys in text.
func (k *Keys) Set(text string) error {
	keys, err := record.ParseKeys(text)
	*k = append(*k, keys...)
	return err
}

func (k *Keys) String() string { return "" }

// Type implements [pflag.Value].
func (k *Keys) Type() string { return "keys" }

// An Integer is a flag value that is always parsed in base 10. pflag's own would parse 010 as octal.
type Integer int64

// Set parses text as an integer.
func (n *Integer) Set(text string) error {
	v, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil {
		return errors.New("expected an integer of at most 18 digits")
	}
	*n = Integer(v)
	return nil
}

func (n *Integer) String() string { return strconv.FormatInt(int64(*n), 10) }

// Type implements [pflag.Value].
func (n *Integer) Type() string { return "integer" }

// A Count is a non-negative [Integer].
type Count int

// Set parses text as a non-negative integer.
func (c *Count) Set(text string) error {
	var n Integer
	if n.Set(text) != nil || n < 0 || n > math.MaxInt32 {
		return errors.New("expected a non-negative integer")
	}
	*c = Count(n)
	return nil
}

func (c *Count) String() string { return strconv.Itoa(int(*c)) }

// Type implements [pflag.Value].
func (c *Count) Type() string { return "count" }

// A Size is a flag value in bytes. The units K, M, G and T are powers of 1024, and may be followed by iB or B.
type Size int64

const sizeUnits = "KMGT"

// Set parses text as a size.
func (s *Size) Set(text string) error {
	number := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(text)), "B"), "I")
	scale := 1.0
	if i := strings.IndexAny(number, sizeUnits); i >= 0 && i == len(number)-1 {
		number, scale = number[:i], math.Pow(1024, float64(1+strings.IndexByte(sizeUnits, number[i])))
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	n *= scale
	if err != nil || !(n >= 1 && n < 1<<62) {
		return errors.New("expected a size such as 500K, 64M or 1.5G")
	}
	*s = Size(n)
	return nil
}

func (s *Size) String() string {
	n, unit := int64(*s), ""
	for i := 0; i < len(sizeUnits) && n != 0 && n%1024 == 0; i++ {
		n, unit = n/1024, sizeUnits[i:i+1]
	}
	return strconv.FormatInt(n, 10) + unit
}

// Type implements [pflag.Value].
func (s *Size) Type() string { return "size" }

// A Duration is a flag value in which a bare number means seconds.
type Duration time.Duration

// Set parses text as a duration.
func (d *Duration) Set(text string) error {
	v, ok := notation.ParseDuration(text)
	if !ok {
		return errors.New("expected a duration such as 30s or 5m")
	}
	*d = Duration(v)
	return nil
}

// String returns "0" for a zero duration, so that the help shows no default.
func (d *Duration) String() string {
	if *d == 0 {
		return "0"
	}
	return time.Duration(*d).String()
}

// Type implements [pflag.Value].
func (d *Duration) Type() string { return "duration" }

// ColumnNames is a flag value that accumulates column names. A name that contains a comma must be in double quotes.
type ColumnNames []string

// Set appends the comma-separated names in text.
func (n *ColumnNames) Set(text string) error {
	*n = append(*n, record.NewTable(record.Layout{Delimiter: ','}, []byte(text+"\n")).Columns...)
	if text == "" || strings.Count(text, `"`)%2 != 0 && strings.HasPrefix(text, `"`) {
		return NewUsageError("expected column names separated by commas", "")
	}
	return nil
}

func (n *ColumnNames) String() string { return "" }

// Type implements [pflag.Value].
func (n *ColumnNames) Type() string { return "columns" }
