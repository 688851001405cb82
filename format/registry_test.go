package format_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/writer"
)

// upperFormat is a format that only the registry knows: it writes each record in upper case.
type upperFormat struct{}

func init() { format.Register(upperFormat{}) }

func (upperFormat) Properties() format.Properties {
	return format.Properties{Kind: "upper", Title: "upper-case text", Extensions: []string{".upper"}}
}

func (upperFormat) MatchTarget(*record.Schema) bool { return false }

func (upperFormat) NewEncoding(format.EncodingOptions) (format.Encoding, error) {
	rewrite := func(out, in *record.Block) error {
		for row := range in.Len() {
			out.Append(bytes.ToUpper(in.Record(row)))
		}
		return nil
	}
	return format.Encoding{NewStep: func() format.Step { return format.NewRewriteStep(rewrite) }}, nil
}

func TestRegisteredFormatIsSelectedByKind(t *testing.T) {
	assertEqualText(t, "output", mustConvert(t, "id,name\n1,a\n", csvSource, format.Shape{Kind: "upper"}), "ID,NAME\n1,A\n")
	_, err := convertText("id,name\n1,a\n", csvSource, format.Shape{Kind: "lower"})
	assertErrorContains(t, err, `"lower" is not registered`)
}

func TestRegisteredFormatIsSelectedByExtension(t *testing.T) {
	src, err := reader.Open(t.Context(), nil, reader.Options{Stdin: strings.NewReader("id,name\n1,a\n")})
	if err != nil {
		t.Fatal(err)
	}
	defer src.Close()
	path := filepath.Join(t.TempDir(), "out.upper")
	dst, err := writer.Create(t.Context(), path, writer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer dst.Discard()
	if _, err := (ops.Copy{}).Run(t.Context(), src, dst); err != nil {
		t.Fatal(err)
	}
	if err := writer.Commit(dst); err != nil {
		t.Fatal(err)
	}
	actual, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	assertEqualText(t, "output", string(actual), "ID,NAME\n1,A\n")
}
