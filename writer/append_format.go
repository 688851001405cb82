package writer

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/ffkit/ffkit/internal/charset"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/record"
)

// A textClass is the family of encodings that some bytes are consistent with.
type textClass int

const (
	asciiText textClass = iota
	utf8Text
	codePageText
)

const (
	utf8BOM = "\xef\xbb\xbf"
	// encodingSampleSize is the number of leading bytes of a target that are tested for UTF-16 and EBCDIC.
	encodingSampleSize = 4096
)

var nonASCIIBytes = record.NewByteSet("\x80")

func hasNonASCII(text []byte) bool {
	_, detected := nonASCIIBytes.BuildBitmap(nil, text)
	return detected
}

// classifyText returns the class of text, which must not end inside a character.
func classifyText(text []byte) textClass {
	switch {
	case !utf8.Valid(text):
		return codePageText
	case hasNonASCII(text):
		return utf8Text
	}
	return asciiText
}

// classifyContent returns the class of the first block of content that is not ASCII.
func (w *Writer) classifyContent(content io.Reader, s *record.Schema) (class textClass, err error) {
	undecoded := s.Clone()
	undecoded.Encoding = ""
	err = w.scanBlocks(content, undecoded, func(b *record.Block) bool {
		class = classifyText(b.Data)
		return class == asciiText
	})
	return class, err
}

// checkUnmarkedEncoding returns an error if head, the start of the target, is EBCDIC or UTF-16 without a byte
// order mark, and the output is UTF-8.
func (w *Writer) checkUnmarkedEncoding(head []byte, outputCharset charset.Charset) error {
	var encoding string
	switch {
	case outputCharset.NeedsTranscoding() || len(head) < 4:
	case head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0:
		encoding = "utf-16le"
	case head[0] == 0 && head[1] != 0 && head[2] == 0 && head[3] != 0:
		encoding = "utf-16be"
	case !bytes.ContainsAny(head, "\n ,;\t0123456789") && !utf8.Valid(bytes.TrimRightFunc(head, func(r rune) bool { return r == utf8.RuneError })):
		encoding = "EBCDIC"
	}
	if encoding == "" {
		return nil
	}
	return &record.Error{
		File: w.name, Cause: "is in " + encoding + ", and the records to append are not",
		Hint: fmt.Sprintf("name the target's encoding with %s, and the source's with %s if it is not UTF-8", option.OutEncoding, option.Encoding),
	}
}

func (w *Writer) compareTextClasses(existing, appended textClass) error {
	switch {
	case existing == utf8Text && appended == codePageText:
		return &record.Error{
			File: w.name, Cause: "is in UTF-8, and the records to append are not",
			Hint: fmt.Sprintf("name the source's encoding with %s, and use no %s but utf-8", option.Encoding, option.OutEncoding),
		}
	case existing == codePageText && appended == utf8Text:
		return &record.Error{
			File: w.name, Cause: "is not in UTF-8, and the records to append are",
			Hint: fmt.Sprintf("name its encoding with %s, such as %s", option.OutEncoding, option.OutEncoding.WithValue("windows-1252")),
		}
	}
	return nil
}

// checkAppendedEncoding returns an error if the append would mix UTF-8 with a code page. If the appended
// records are not ASCII, it reads content up to its first non-ASCII block.
func (w *Writer) checkAppendedEncoding(content *io.SectionReader, s *record.Schema) error {
	// UTF-16 and EBCDIC have no ASCII lines to scan, and checkStorage detects them.
	if newline, _ := w.encoder.Charset.Encode([]byte{'\n'}); content.Size() == 0 || string(newline) != "\n" {
		return nil
	}
	appended, err := w.classifyContent(w.pendingAppend.OpenContent(), s)
	if err != nil || appended == asciiText {
		return err
	}
	existing := utf8Text
	_, head, err := w.readHead(content)
	if err == nil && !bytes.HasPrefix(head, []byte(utf8BOM)) {
		existing, err = w.classifyContent(io.NewSectionReader(content, 0, content.Size()), s)
	}
	if err != nil {
		return err
	}
	return w.compareTextClasses(existing, appended)
}

// findDecimalExample returns a sample value of column that contains its decimal separator, or nil.
func findDecimalExample(t *record.Table, column int) (example []byte, separator record.DecimalSeparator) {
	if scalar.InferColumnType(t, column) != record.DecimalColumn {
		return nil, 0
	}
	parser := scalar.NewColumnParser(t, column)
	for _, value := range t.SampleValues(column) {
		if _, isNumber := parser.ParseNumber(value); isNumber && bytes.IndexByte(value, byte(parser.DecimalSeparator())) >= 0 {
			return value, parser.DecimalSeparator()
		}
	}
	return nil, 0
}

// checkDecimalMarks returns an error if a column of t has a different decimal separator than the same column
// of existingTable. names are the output columns, in the order of existingTable.
func (w *Writer) checkDecimalMarks(existingTable, t *record.Table, names []string) error {
	if t.IsPlainLines() {
		return nil
	}
	for existingColumn, column := range record.AlignColumns(names, t.Columns) {
		if column < 0 {
			continue
		}
		existingExample, existingSeparator := findDecimalExample(existingTable, existingColumn)
		example, separator := findDecimalExample(t, column)
		if w.encoder.Decimal != 0 && w.encoder.Columns[column].Type.IsNumeric() {
			separator = w.encoder.Decimal
		}
		if existingExample == nil || example == nil || separator == existingSeparator {
			continue
		}
		separatorNames := map[record.DecimalSeparator]string{record.DecimalPoint: "point", record.DecimalComma: "comma"}
		return &record.Error{
			File: w.name,
			Cause: fmt.Sprintf("has a decimal %s in column %q, as in %s, and the records to append have a decimal %s",
				separatorNames[existingSeparator], existingTable.Columns[existingColumn], record.QuoteExcerpt(existingExample), separatorNames[separator]),
			Hint: fmt.Sprintf("convert them with %s, where FILE has decimal-mark: %s and gives the column type: decimal", option.OutSchema.WithValue("FILE"), separatorNames[existingSeparator]),
		}
	}
	return nil
}
