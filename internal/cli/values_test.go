package cli

import (
	"testing"

	"github.com/spf13/pflag"
)

// assertValues checks that each key of cases parses to the value that prints as its element. An empty element means a parse error.
func assertValues(t *testing.T, value pflag.Value, cases map[string]string) {
	t.Helper()
	for text, expected := range cases {
		actual := ""
		if value.Set(text) == nil {
			actual = value.String()
		}
		if actual != expected {
			t.Errorf("%s %q is parsed as %q, expected %q", value.Type(), text, actual, expected)
		}
	}
}

func TestSizes(t *testing.T) {
	assertValues(t, new(Size), map[string]string{
		"1": "1", "1000B": "1000", "2048": "2K", "64m": "64M", "64MB": "64M", "64 MiB": "64M", "1.5G": "1536M", "2T": "2T",
		"": "", "0": "", "-1M": "", "M": "", "1MM": "", "50%": "", "1,5G": "", "NaN": "", "Inf": "", "9999999T": "",
	})
}

func TestNumbersAreDecimal(t *testing.T) {
	assertValues(t, new(Integer), map[string]string{"010": "10", " -7 ": "-7", "0x10": "", "1.0": "", "9223372036854775808": ""})
	assertValues(t, new(Count), map[string]string{"08": "8", "0": "0", "-1": "", "2147483648": ""})
}

func TestBareDurationIsSeconds(t *testing.T) {
	assertValues(t, new(Duration), map[string]string{"90": "1m30s", "0.5": "500ms", "5m": "5m0s", "invalid": "", "": ""})
}

func TestProgressLineHasBarOnlyIfTotalIsValid(t *testing.T) {
	for total, expected := range map[int64]string{
		20e6: "ffsort [#####---------------]  25% 5 MB, 7 records read, 3 written",
		0:    "ffsort 5 MB, 7 records read, 3 written",
		1e6:  "ffsort 5 MB, 7 records read, 3 written",
	} {
		if actual := formatProgressLine("ffsort", 5e6, total, 7, 3); actual != expected {
			t.Errorf("total %d: got %q, expected %q", total, actual, expected)
		}
	}
}
