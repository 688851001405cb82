package format

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ffkit/ffkit/record"
)

func newEnumParser[T comparable](choices map[string]T) func(string) (T, error) {
	return func(text string) (T, error) {
		choice, ok := choices[strings.ToLower(text)]
		if !ok {
			return choice, fmt.Errorf("expected one of %s, not %q", strings.Join(slices.Sorted(maps.Keys(choices)), ", "), text)
		}
		return choice, nil
	}
}

func newBoolParser[T comparable](yes, no T) func(string) (T, error) {
	return newEnumParser(map[string]T{"true": yes, "yes": yes, "false": no, "no": no})
}

func newRangeParser(minValue, maxValue int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || n < minValue || n > maxValue {
			return 0, fmt.Errorf("expected a whole number from %d to %d, not %q", minValue, maxValue, text)
		}
		return n, nil
	}
}

func parseString(text string) (string, error) { return text, nil }

var parseDecimalMark = newEnumParser(map[string]record.DecimalSeparator{"point": '.', ".": '.', "comma": ',', ",": ','})

// SetDecimalMark sets s.Decimal from name, which is point or comma.
func SetDecimalMark(s *record.Schema, name string) (err error) {
	s.Decimal, err = parseDecimalMark(name)
	return err
}
