// Package jsonl implements JSON Lines targets: one JSON object per record.
package jsonl

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/record"
)

// Format is the JSON Lines [format.LineFormat].
type Format struct{}

var properties = format.Properties{
	Kind: format.JSONL, Title: "JSON Lines", HasNamedFields: true,
	Extensions: []string{".jsonl", ".ndjson"}, OptionalExtensions: []string{".json"},
}

// Properties implements [format.Format].
func (Format) Properties() format.Properties { return properties }

// MatchTarget returns false, because no schema selects JSON Lines.
func (Format) MatchTarget(*record.Schema) bool { return false }

// MatchLine reports whether line is a JSON object with at least one member.
func (Format) MatchLine(line []byte) bool {
	return bytes.HasPrefix(line, []byte(`{"`)) && json.Valid(line)
}

// CheckColumns implements [format.LineFormat]. It searches line for each name and does not parse it.
func (Format) CheckColumns(line []byte, names []string) (problem string) {
	isMissing := func(name string) bool { return !bytes.Contains(line, appendJSONString(nil, []byte(name))) }
	if !bytes.HasPrefix(line, []byte{'{'}) || slices.ContainsFunc(names, isMissing) {
		return "no JSON object"
	}
	return ""
}

// NewLineCheck returns a step that rejects a plain line of t that is neither blank nor a JSON value.
func (Format) NewLineCheck(t *record.Table) format.Step {
	var scratch []byte
	return func(b *record.Block) (*record.Block, error) {
		for row := range b.Len() {
			text, _ := t.SplitEOL(b.Record(row))
			if line := bytes.TrimSpace(t.Unquote(text, &scratch)); len(line) > 0 && !json.Valid(line) {
				return nil, b.RowErrorAt(row, record.QuoteExcerpt(line)+" is not JSON, which each line of a JSON Lines target must be",
					fmt.Sprintf("if the input is a table, give %s; %s writes each line as a JSON string",
						option.Delimiter.WithValue("DELIMITER"), option.OutFormat.WithValue(string(format.JSONL))))
			}
		}
		return b, nil
	}
}
