package format

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ffkit/ffkit/internal/charset"
	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/strictyaml"
	"github.com/ffkit/ffkit/record"
)

const (
	maxSchemaFileSize = 4 << 20
	// MaxRecordLength is the maximum length of a fixed-width record, in bytes.
	MaxRecordLength    = 1 << 20
	maxImpliedDecimals = 100
)

// LoadSchema reads and parses the schema file at path.
func LoadSchema(path string) (*record.Schema, error) {
	text, err := ReadText(path, maxSchemaFileSize)
	if err != nil {
		return nil, err
	}
	return ParseSchema(path, text)
}

// ReadText returns the text file at path as UTF-8. It returns an error if the text exceeds limit bytes.
func ReadText(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, fileutil.GetCause(err))
	}
	text, err := io.ReadAll(io.LimitReader(charset.Charset{}.NewDecodingReader(f, nil), limit+1))
	_ = f.Close() // opened read-only, so no data can be lost
	if recordErr, ok := errors.AsType[*record.Error](err); ok {
		recordErr.File = path
		return nil, recordErr
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, fileutil.GetCause(err))
	}
	if int64(len(text)) > limit {
		return nil, &record.Error{File: path, Cause: fmt.Sprintf("is larger than the limit of %d bytes", limit), Hint: "check that it is the right file", Usage: true}
	}
	return text, nil
}

// ParseSchema parses text as a YAML schema (see docs/schemas.md), or as a csvkit table with the columns
// column, start and length. name identifies the schema in errors.
func ParseSchema(name string, text []byte) (*record.Schema, error) {
	p := schemaParser{Schema: &record.Schema{Name: name}}
	if table, order := detectCSVKitSchema(name, text); order != nil {
		return p.Schema, p.parseCSVKitSchema(table, text, order)
	}
	document, second, syntaxErr := strictyaml.Parse(text)
	switch {
	case syntaxErr != nil:
		return nil, p.newError(syntaxErr.ReportedLine, syntaxErr.Cause, "a schema is YAML; put a value such as | or * in quotes")
	case second != nil && second.Content[0].Kind != yaml.ScalarNode:
		return nil, p.newError(second.Line, "a second document follows the schema", "remove the line ---")
	case document == nil || len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode:
		return nil, p.newError(1, "is not a schema", fmt.Sprintf("write one with %s, or give a table with the header column,start,length", option.InferSchema))
	}
	if err := p.decodeMapping(document.Content[0], p.getLayoutSetters()); err != nil {
		return nil, err
	}
	return p.Schema, p.validateColumns()
}

type schemaParser struct {
	*record.Schema
	lineNumbers []int // the line number of each column's definition
}

func (p *schemaParser) newError(line int, cause, hint string) error {
	return strictyaml.NewError(p.Name, line, cause, hint)
}

// decodeMapping passes each value of the mapping node to the setter of its key.
func (p *schemaParser) decodeMapping(node *yaml.Node, setters map[string]strictyaml.Setter) error {
	decoder := strictyaml.Decoder{File: p.Name, Dialect: strictyaml.Dialect{
		FoldKey:              strictyaml.NormalizeKey,
		DescribeDuplicateKey: describeDuplicateKey,
		DescribeUnknownKey:   describeUnknownKey,
	}}
	return decoder.ApplySetters(node, "a schema", setters)
}

func describeDuplicateKey(key string) (cause, hint string) {
	return strictyaml.NormalizeKey(key) + " is given twice", ""
}

func describeUnknownKey(key, _ string, knownKeys []string) (cause, hint string) {
	if nearest := record.FindClosestMatch(strictyaml.NormalizeKey(key), knownKeys); nearest != "" {
		return fmt.Sprintf("unknown key %q; did you mean %s?", key, nearest), ""
	}
	return fmt.Sprintf("unknown key %q", key), "the keys here are " + strings.Join(knownKeys, ", ")
}

func (p *schemaParser) getLayoutSetters() map[string]strictyaml.Setter {
	var token string
	newSetter := func(set func(string) error) strictyaml.Setter {
		return strictyaml.NewScalarSetter(&token, func(text string) (string, error) { return text, set(text) })
	}
	return map[string]strictyaml.Setter{
		"delimiter": strictyaml.NewScalarSetter(&p.Delimiter, ParseDelimiter),
		"quote":     newSetter(func(text string) error { return SetQuote(p.Schema, text) }),
		"escape":    strictyaml.NewScalarSetter(&p.Escape, ParseCharacter),
		"header":    strictyaml.NewScalarSetter(&p.Header, newBoolParser(record.HasHeader, record.NoHeader)),
		"encoding": strictyaml.NewScalarSetter(&p.Encoding, func(name string) (string, error) {
			_, err := charset.Lookup(name)
			return name, err
		}),
		"null":         p.parseNullTokens,
		"decimal-mark": strictyaml.NewScalarSetter(&p.Decimal, parseDecimalMark),
		"eol":          newSetter(func(text string) error { return SetEOL(p.Schema, text) }),
		"last-eol":     strictyaml.NewScalarSetter(&p.LastEOL, newBoolParser(record.Yes, record.No)),
		"line-length":  strictyaml.NewScalarSetter(&p.Length, newRangeParser(1, MaxRecordLength)),
		"record-length": func(value *yaml.Node) error {
			p.NoEOL = true
			return strictyaml.NewScalarSetter(&p.Length, newRangeParser(1, MaxRecordLength))(value)
		},
		"allow-short": strictyaml.NewScalarSetter(&p.Ragged, newBoolParser(true, false)),
		"columns":     p.parseColumns,
	}
}

func (p *schemaParser) parseNullTokens(value *yaml.Node) error {
	tokens := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		tokens = value.Content
	}
	p.Nulls = make([]string, len(tokens))
	for i, token := range tokens {
		if err := strictyaml.NewScalarSetter(&p.Nulls[i], parseString)(token); err != nil {
			return err
		}
	}
	return nil
}
