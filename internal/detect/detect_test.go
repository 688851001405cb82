package detect

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/testutil"
	"github.com/ffkit/ffkit/record"
)

// A testCase is the contents of a file and its expected result, in the format of formatResult.
type testCase struct {
	name, text, expected string
	file                 string
	hints                record.Hints
}

// formatResult returns the delimiter, the column names, the record count and the title row count.
func formatResult(d Result, err error) string {
	if err != nil {
		return strings.SplitN(err.Error(), "\n", 2)[0]
	}
	t := d.Table
	delimiter := map[byte]string{0: "lines", '\t': "tab"}[t.Delimiter]
	switch {
	case t.IsEmpty():
		return "empty"
	case delimiter == "":
		delimiter = string(t.Delimiter)
	}
	text := fmt.Sprintf("%s [%s] %d", delimiter, strings.Join(t.Columns, " "), t.Sample.Len())
	if d.TitleRowCount > 0 {
		text += fmt.Sprintf(" under %d", d.TitleRowCount)
	}
	return text
}

func runTestCases(t *testing.T, cases []testCase) {
	for _, r := range cases {
		t.Run(r.name, func(t *testing.T) {
			if actual := formatResult(InferTable(r.file, []byte(r.text), r.hints)); actual != r.expected {
				t.Errorf("%q\ngot      %s\nexpected %s", r.text, actual, r.expected)
			}
		})
	}
}

func TestDetectDelimiter(t *testing.T) {
	runTestCases(t, []testCase{
		{name: "no bytes", expected: "empty"},
		{name: "only blank rows", file: "a.csv", text: "\n,,\n", expected: "empty"},
		{name: "comma", text: "id,name\n1,a\n", expected: ", [id name] 1"},
		{name: "tab over commas", text: "id\tname\n1\tLee, Al\n", expected: "tab [id name] 1"},
		{name: "bar", text: "id|name\n1|a;b\n", expected: "| [id name] 1"},
		{name: "semicolon over decimal commas", file: "a.csv", text: "id;price\r\n1;2,5\r\n", expected: "; [id price] 1"},
		{name: "sep line", text: "sep=;\na,b;c\n1,2;3\n", expected: "; [a,b c] 1"},
		{name: "quoted sep line", text: "\"sep=|\"\r\na|b\r\n1|2\r\n", expected: "| [a b] 1"},
		{name: "blank rows", text: "\nid,name\n\n1,a\n,\n2,b", expected: ", [id name] 2"},
		{name: "quotes hide a delimiter", text: "\"a,b\";\"c\"\n\"1,2\";\"x\"\n", expected: "; [a,b c] 1"},
		{name: "generated names", text: "_1,_2\nid,name\n1,2\n", expected: ", [_1 _2] 2"},
		{name: "wrapped lines", text: "_line\na;b\nc;d\n", expected: ", [_line] 2"},
		{name: "one quoted name", text: "\"name\"\nann\nb;c\n", expected: ", [name] 2"},
		{name: "one name over numbers", text: "id\n1\nN/A\n2\n", expected: ", [id] 3"},
		{name: "one name over thousands", text: "total\n1,200\n3,400\n", expected: "tab [total] 2"},
		{name: "one name over dates", text: "day\n31/01/2024\n", expected: ", [day] 1"},
		{name: "trailer", text: "id,name\n1,a\n2,b\nEND\n", expected: ", [id name] 3"},
		{name: "tie", text: "a,b;c\nd,e;f\n", expected: "cannot tell whether the delimiter is ',' or ';'"},
		{name: "tie and a name", file: "A.PSV.gz", text: "a,b|c\nd,e|f\n", expected: "| [a,b c] 1"},
		{name: "one column and a name", file: "a.csv", text: "name\nann\n", expected: ", [name] 1"},
		{name: "words", text: "pear\n\napple\n", expected: "lines [_line] 3"},
		{name: "numbers", text: "3\n1\n", expected: "lines [_line] 2"},
		{name: "prose", text: "It rained.\nSo we stayed, and \"read\nall day; then, at last, slept.\n", expected: "lines [_line] 3"},
		{name: "record types", text: "H|20240131\nD|1|ann|5\nD|2|bob|6\nT|2\n", expected: "lines [_line] 4"},
		{name: "no comments", text: "#id,name\n#1,a\n2,b\n", expected: ", [#id name] 2"},
	})
}

func TestDetectTitle(t *testing.T) {
	runTestCases(t, []testCase{
		{name: "bare", text: "Sales report\n\nname,total\nann,1\nbob,2\n", expected: ", [name total] 2 under 2"},
		{name: "padded by a spreadsheet", text: "Sales,,\r\n,,\r\nid,name,total\r\n1,ann,5\r\n", expected: ", [id name total] 1 under 2"},
		{name: "bank statement", text: "Account;12345\nFrom;01.01.2024\n\nDate;Payee;Amount\n31.01.2024;Shop;-1,50\n", expected: "; [Date Payee Amount] 1 under 3"},
		{name: "with a comma", text: "Sales, by region\nregion,item,total\nN,a,1\nS,b,2\n", expected: ", [region item total] 2 under 1"},
		{name: "over years", text: "\"Source\",\"Census\",\n\ncountry,code,2023,2024\nFrance,FR,1,2\n", expected: ", [country code 2023 2024] 1 under 2"},
		{name: "an unnamed index is not a title", text: ",name,score\n0,ann,abs\n1,bob,5\n2,cy,6\n", expected: ", [ name score] 3"},
		{name: "a sparse first record is not a title", text: "1,,\n2,bob,5\n3,cy,6\n", expected: ", [_1 _2 _3] 3"},
	})
}

func TestDetectHeader(t *testing.T) {
	const data = ", [_1 _2] 3"
	runTestCases(t, []testCase{
		{name: "text over numbers", text: "name,n\nann,\"1,200\"\n", expected: ", [name n] 1"},
		{name: "text over dates", text: "name,born\nann,31 Jan 2024\n", expected: ", [name born] 1"},
		{name: "text over text", text: "name,city\nann,Oslo\n", expected: ", [name city] 1"},
		{name: "alone", text: "name,city", expected: ", [name city] 0"},
		{name: "years", text: "country,2023,2024\nFR,1,2\n", expected: ", [country 2023 2024] 1"},
		{name: "dates as labels", text: "item,2024-01-01,2024-02-01\npen,1,2\n", expected: ", [item 2024-01-01 2024-02-01] 1"},
		{name: "quoted over unquoted", text: "\"1\",\"2\"\n3,4\n", expected: ", [1 2] 1"},
		{name: "repeated by cat", text: "id,name\n1,a\nid,name\n2,b\n", expected: ", [id name] 2"},
		{name: "numbered names", text: "q1,q2\nyes,no\n", expected: ", [q1 q2] 1"},
		{name: "names of addresses", text: "email,url\na@x.org,http://x.org/\n", expected: ", [email url] 1"},

		{name: "number over numbers", text: "1,ann\n2,bob\n3,cy\n", expected: data},
		{name: "years over years", text: "1999,2001\n2003,2004\n1987,1990\n", expected: data},
		{name: "date over dates", text: "2024-01-31,a\n2024-02-01,b\n2024-02-02,c\n", expected: data},
		{name: "codes", text: "E01,ann\nE02,bob\nE10,cy\n", expected: data},
		{name: "prices", text: "pen,$1.50\nink,$12.00\npad,$3.25\n", expected: data},
		{name: "a value recurs", text: "ann,Oslo\nbob,Rome\ncy,Oslo\n", expected: data},
		{name: "a lone row with a number", text: "ann,5\n", expected: ", [_1 _2] 1"},
		{name: "all quoted", text: "\"1\",\"ann\"\n\"2\",\"bob\"\n\"3\",\"cy\"\n", expected: data},
		{name: "required quotes", text: "1,\"Lee, Al\"\n2,bob\n3,cy\n", expected: data},
		{name: "mail addresses", text: "Ann,ann@example.com\nBob,b.lee@example.org\nCy,cy@example.net\n", expected: data},
		{name: "links", text: "Home,https://example.com/\nHelp,http://example.org/help\nNews,https://example.net\n", expected: data},
		{name: "paths", text: "ann,/home/ann\nbob,/srv/bob\ncy,/home/cy\n", expected: data},
		{name: "hashes", text: "9f86d081884c7d65,a.txt\nd4735e3a265e16ee,b.txt\ne3b0c44298fc1c14,c.txt\n", expected: data},
		{
			name: "UUIDs", expected: ", [_1 _2] 2",
			text: "3f2b8c1e-9d4a-4b7f-a1c2-5e6d7f8a9b0c,ann\nb7e1d2c3-0a9f-4e8d-9c7b-6a5f4e3d2c1b,bob\n",
		},
	})
}

func TestMissingMarkerIsNotColumnName(t *testing.T) {
	for _, word := range []string{"", "N/A", "NA", "NULL", "Null", `\N`, "-", "--", "?", ".", "nan", "None", "inf", "-Inf", "#N/A", "#DIV/0!"} {
		runTestCases(t, []testCase{{name: word, text: "1," + word + "\n2,5.5\n3,6\n", expected: ", [_1 _2] 3"}})
	}
}

func TestHintsOverrideDetection(t *testing.T) {
	runTestCases(t, []testCase{
		{name: "delimiter", hints: record.Hints{Delimiter: ':'}, text: "a,b:c\nd,e:1\n", expected: ": [a,b c] 1"},
		{name: "lines", hints: record.Hints{Lines: true}, text: "a,b\n1,2\n", expected: "lines [_line] 2"},
		{name: "header", hints: record.Hints{Header: record.HasHeader}, text: "1,2\n3,4\n", expected: ", [1 2] 1"},
		{name: "header of lines", hints: record.Hints{Header: record.HasHeader}, text: "name\nann\n", expected: "lines [name] 1"},
		{name: "no header", hints: record.Hints{Header: record.NoHeader}, text: "a,b\n1,2\n", expected: ", [_1 _2] 2"},
		{name: "no title", hints: record.Hints{NoTitle: true}, text: "a,,\nb,c,d\n1,2,3\n", expected: ", [a  ] 2"},
	})
}

func TestInferEOL(t *testing.T) {
	for text, expected := range map[string]record.EOL{
		"a": record.LF, "a\nb\r\n": record.LF, "a\r\nb\n": record.CRLF, "a\rb\r": record.CR, "a\r": record.CR,
		"\"a\nb\",c\rd\r": record.CR, "\"a\nb\"\r": record.CR, "\"a\nb\"\r\n": record.CRLF, "\"a\rb\"\n": record.LF,
		"5\" nail\rb\r": record.CR, "5\" nail\nb\n": record.LF,
		// A sample may end between CR and LF.
		"5\" nail\r\nb\r\nc\r": record.CRLF, "5\" nail\r\n6\" nail\r": record.CRLF,
	} {
		if actual := InferEOL([]byte(text)); actual != expected {
			t.Errorf("%q ends lines with %q, expected %q", text, actual, expected)
		}
	}
}

func TestDetectReadsOnlyTheSample(t *testing.T) {
	for _, eol := range []string{"\n", "\r\n", "\r"} {
		row := `1,"a` + eol + `b"` + eol
		for padding := range len(row) {
			header := "id,name" + strings.Repeat(" ", padding) + eol
			text := header + strings.Repeat(row, record.SampleSize/len(row)) + strings.Repeat("x;y;z"+eol, 20_000)
			expected := fmt.Sprintf(", [id name] %d", (record.SampleSize-len(header))/len(row))
			if actual := formatResult(InferTable("", []byte(text), record.Hints{})); actual != expected {
				t.Errorf("with the header %q, got %s, expected %s", header, actual, expected)
			}
		}
	}
}

func TestDetectAcceptsArbitraryText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := testutil.GenerateConcatenation(25, ",", ";", "\t", "\n", "\n", "\r", `"`, " ", "a", "b", "1", "2024", "_1", "_line", "sep=").Draw(t, "text")
		hints := DecodeLayout(rapid.IntRange(0, 5).Draw(t, "layout"))
		hints.Header = testutil.DrawChoice(t, "header", record.DetectHeader, record.HasHeader, record.NoHeader)
		d, err := InferTable(testutil.DrawChoice(t, "name", "", "a.csv"), []byte(text), hints)
		if err == nil && (d.Start > len(text) || d.Table.IsEmpty() && d.Table.Sample.Len() > 0) {
			t.Fatalf("the records start at %d of %d, in %+v", d.Start, len(text), d.Table)
		}
	})
}

func TestDetectWithUnitsAndTrailingDelimiters(t *testing.T) {
	runTestCases(t, []testCase{
		{name: "title over measures", text: "Report\nitem,weight\npen,12 kg\nink,9 kg\n", expected: ", [item weight] 2 under 1"},
		{name: "one name over measures", text: "weight\n12 kg\n9 kg\n", expected: ", [weight] 2"},
		{name: "measures over measures", text: "pen,12 kg\nink,9 kg\n", expected: ", [_1 _2] 2"},
		{name: "measures as names", text: "30 days,60 days\n1,2\n", expected: ", [30 days 60 days] 1"},
		{name: "months as names", text: "Sales\nJan 2024,Feb 2024\n1,2\n", expected: ", [Jan 2024 Feb 2024] 1 under 1"},
		{name: "records end with a delimiter", file: "a.csv", text: "a;b\n1;2;\n3;4;\n", expected: "; [a b] 2"},
	})
}
