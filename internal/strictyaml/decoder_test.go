package strictyaml

import (
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestDecodeFieldsFollowsDialect(t *testing.T) {
	const merged = "other: &base {row-count: 1}\n<<: *base"
	for _, c := range []struct {
		text            string
		maxExpandedSize int
		expected        string // the row count, or the error
	}{
		{"Row_Count: 7", 0, "7"},
		{"row-count: 1\nROW_COUNT: 2", 0, "f.yaml:2: duplicate ROW_COUNT"},
		{"\nrows: 1", 0, "f.yaml:2: unknown rows in test: other, row-count"},
		{merged, 0, "f.yaml:2: unknown << in test: other, row-count"},
		{merged, 1000, "1"},
		{merged + "\nrow-count: 2", 1000, "2"},
		{"&self {<<: *self}", 1000, "f.yaml:1: too large"},
	} {
		d := Decoder{File: "f.yaml", Dialect: Dialect{
			MaxExpandedSize:      c.maxExpandedSize,
			TooLargeCause:        "too large",
			FoldKey:              NormalizeKey,
			DescribeDuplicateKey: func(key string) (string, string) { return "duplicate " + key, "" },
			DescribeUnknownKey: func(key, mappingName string, knownKeys []string) (string, string) {
				return "unknown " + key + " in " + mappingName + ": " + strings.Join(knownKeys, ", "), ""
			},
		}}
		document, _, syntaxErr := Parse([]byte(c.text))
		if syntaxErr != nil {
			t.Fatal(syntaxErr)
		}
		var actual string
		d.DecodeFields(document.Content[0], "test", Fields{
			"other":     func(*yaml.Node) {},
			"row-count": func(n *yaml.Node) { actual = strconv.Itoa(d.DecodeInt(n, 0)) },
		})
		if d.Err() != nil {
			actual = d.Err().Error()
		}
		if actual != c.expected {
			t.Errorf("%q: got %q, expected %q", c.text, actual, c.expected)
		}
	}
}

func TestFindLineLocatesErrorWithoutReportedLine(t *testing.T) {
	_, _, syntaxErr := Parse([]byte("a: 1\nb: *missing\nc: 3\n"))
	if syntaxErr == nil {
		t.Fatal("an unknown anchor was accepted")
	}
	if line := syntaxErr.FindLine(); line != 2 {
		t.Errorf("got line %d, expected 2", line)
	}
}
