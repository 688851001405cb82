package writer

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/codec"
	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/record"
)

// binaryExtensions name well-known binary formats, archives and encrypted files that ffkit does not write.
var binaryExtensions = strings.Fields(`
	.xlsx .xlsm .xlsb .xls .ods .numbers .docx .doc .pdf
	.parquet .orc .avro .arrow .feather .sas7bdat .dbf .mdb .accdb .sqlite .sqlite3 .duckdb
	.pgp .gpg .asc .age
	.tar .tgz .tbz2 .txz .zip .7z .rar .bz2 .xz .lz4 .lzma .lzo .br .snappy .gzip .zstd`)

// documentPrefixes maps the extensions of text formats that are written only as plain lines to their valid first bytes.
var documentPrefixes = map[string]string{".json": "{[", ".xml": "<", ".html": "<", ".htm": "<", ".yaml": "", ".yml": ""}

// getFormatExtension returns the lower-case extension of name that precedes any codec extensions.
func getFormatExtension(name string) string {
	base, _ := codec.SplitName(name)
	return strings.ToLower(path.Ext(base))
}

// HasFormatExtension reports whether the extension of a target's name selects a format, as .jsonl does.
func HasFormatExtension(name string) bool {
	return format.FindByExtension(getFormatExtension(name)) != nil
}

// checkExtension returns an error if the extension of pattern names a format or codec that ffkit cannot write.
func checkExtension(pattern string) error {
	_, codecs := codec.SplitName(pattern)
	if readOnly := codecs.FindReadOnly(); readOnly != nil {
		return newExtensionError(readOnly.Extensions()[0])
	}
	if extension := getFormatExtension(pattern); slices.Contains(binaryExtensions, extension) {
		return newExtensionError(extension)
	}
	return nil
}

func newExtensionError(extension string) error {
	return &record.Error{
		Cause: "ffkit cannot write " + extension + " files",
		Hint:  "end the target's name in .csv, .tsv, .psv or .jsonl, and add " + codec.FormatEncoderExtensions() + " to compress it", Usage: true,
	}
}

func isPlainLines(t *record.Table) bool { return t.IsPlainLines() || t.IsWrappedLines() }

// selectFormat sets the format that the target's extension names, unless the options name one.
func (w *Writer) selectFormat(t *record.Table) error {
	options, extension := &w.options, getFormatExtension(w.pattern)
	prefixes, isDocument := documentPrefixes[extension]
	selected := format.FindByExtension(extension)
	if !w.isTarget || t.IsEmpty() || !isDocument && selected == nil {
		return nil
	}
	schema := options.Schema.Clone()
	lineFormat, isLineFormat := selected.(format.LineFormat)
	switch {
	case isDocument && slices.Contains(options.Properties().OptionalExtensions, extension):
	case isDocument && (!isPlainLines(t) || options.SetsLayout()):
		return newExtensionError(extension)
	case isDocument:
		w.expectedPrefixes = prefixes
	case options.Kind != "":
	case len(schema.Columns) == 0 && options.SetsLayout() || options.Quoting != "" || options.Delimiter != 0:
		return &record.Error{
			File: w.name, Cause: "a " + extension + " target has no delimiter, quote or escape to choose",
			Hint: fmt.Sprintf("remove the option that chooses one, or name another format with %s", option.OutFormat), Usage: true,
		}
	case isLineFormat && isPlainLines(t) && len(schema.Columns) == 0:
		w.checks = append(w.checks, func() format.Step { return lineFormat.NewLineCheck(t) })
	case w.hasRawLines:
		return &record.Error{File: w.name, Cause: "header and footer records cannot be written as " + selected.Properties().Title, Hint: "end the target's name in .txt", Usage: true}
	default:
		options.Kind = selected.Properties().Kind
	}
	return nil
}

// selectDelimiter gives shape the delimiter that the target's extension names, unless the options name one.
func (w *Writer) selectDelimiter(t *record.Table, shape format.Shape) {
	delimiter, options := detect.GetDelimiterForName(w.pattern), &w.options
	isExplicit := options.Delimiter != 0 || options.Schema.Clone().Delimiter != "" || options.Kind != "" && !options.Properties().EscapesFormulas
	if delimiter == 0 || isExplicit || isPlainLines(t) || t.IsEmpty() || shape.Schema.IsFixedWidth() || w.isAppendingToData() {
		return
	}
	// A .csv file may have any delimiter, so it is changed only if it is a tab or the source's extension implies another.
	current := cmp.Or(shape.Schema.Delimiter, string([]byte{t.Delimiter}))
	if sourceDelimiter := detect.GetDelimiterForName(t.Name); delimiter == ',' && (sourceDelimiter == ',' || sourceDelimiter == 0 && current != "\t") {
		return
	}
	if current != string([]byte{delimiter}) && w.usesSourceFormat {
		// As with an explicit delimiter, the source's quote and escape are not inherited.
		shape.Schema.Quote, shape.Schema.NoQuote, shape.Schema.Escape = 0, false, 0
	}
	shape.Schema.Delimiter = string([]byte{delimiter})
}

// checkDocumentStart returns an error if data, the target's first encoded bytes, cannot start its format.
func (w *Writer) checkDocumentStart(data []byte) error {
	text := bytes.TrimSpace(data)
	if len(text) == 0 {
		return nil
	}
	prefixes := w.expectedPrefixes
	w.expectedPrefixes = ""
	if w.encoder.Charset.NeedsTranscoding() || strings.IndexByte(prefixes, text[0]) >= 0 {
		return nil
	}
	return &record.Error{
		File: w.name, Cause: fmt.Sprintf("%s is not the start of a %s file", record.QuoteExcerpt(text), getFormatExtension(w.pattern)),
		Hint: "end the target's name in .txt",
	}
}

// isAppendingToData reports whether the target is an append to a non-empty file, which determines the layout.
func (w *Writer) isAppendingToData() bool {
	if w.pendingAppend == nil {
		return false
	}
	info, err := os.Stat(w.pendingAppend.Path())
	return err == nil && info.Size() > 0
}
