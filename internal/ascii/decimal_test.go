package ascii

import (
	"fmt"
	"testing"
)

func TestSplitDecimal(t *testing.T) {
	const maxExponentDigits = 20
	for text, expected := range map[string]string{
		"0": "false . 0", "-007.50": "true 7.50 0", "+.5": "false .5 0", "5.E-02": "false 5. -2",
		"1e999999999999999999":    "false 1. 999999999999999999",
		"1e-99999999999999999999": "false 1. -1000000000000000000",
		"1e000000000000000000001": "",
		"":                        "", "-": "", ".": "", "e1": "", "1e": "", "1e+": "", "1e1.5": "", "1.2.3": "", "1x2": "",
	} {
		actual := ""
		if integer, fraction, exponent, negative, ok := SplitDecimal([]byte(text), maxExponentDigits); ok {
			actual = fmt.Sprintf("%t %s.%s %d", negative, integer, fraction, exponent)
		}
		if actual != expected {
			t.Errorf("%q: got %q, expected %q", text, actual, expected)
		}
	}
}
