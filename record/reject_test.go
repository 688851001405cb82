package record

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

type rejectList []string

func (l *rejectList) Reject(row BadRow) error {
	*l = append(*l, fmt.Sprintf("%s:%d %s", row.File, row.Line, row.Record))
	return nil
}

func newLetterValidator(letter string) func(*Block) error {
	return func(b *Block) error {
		for row := range b.Len() {
			if bytes.Contains(b.Record(row), []byte(letter)) {
				return b.RowErrorAt(row, "bad", "")
			}
		}
		return nil
	}
}

// Two stages filter, and the records are rewritten between them.
func TestRejectFilterReportsOriginalRows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rejects := new(rejectList)
		first, second := RejectFilter{Rejects: rejects}, RejectFilter{Rejects: rejects}
		var upper Block
		for range 2 { // filters are reused
			rowChoices := rapid.SampledFrom([][]string{{"a", "x", "y"}, {"a", "a", "a", "a", "\"a\nb\"", "\"x\n\"", "y\r"}, {"x"}, {"a"}}).Draw(t, "kinds")
			rows := rapid.SliceOfN(rapid.SampledFrom(rowChoices), rapid.SampledFrom([]int{1, 2 * retryBatchSize}).Draw(t, "minRows"), 3*retryBatchSize).Draw(t, "rows")
			b := &Block{Origin: Origin{Name: "f", Line: 7, OneLinePerRecord: len(rowChoices) < 4}}
			var kept string
			var firstRejects, secondRejects rejectList
			line := 7
			for _, row := range rows {
				b.Append([]byte(row + "\n"))
				switch description := fmt.Sprintf("f:%d %s", line, strings.TrimSuffix(row, "\r")); {
				case strings.Contains(row, "x"):
					firstRejects = append(firstRejects, description)
				case strings.Contains(row, "y"):
					secondRejects = append(secondRejects, description)
				default:
					kept += strings.ToUpper(row) + "\n"
				}
				line += 1 + strings.Count(row, "\n")
			}
			*rejects = nil
			accepted, err := first.FilterBadRows(b, newLetterValidator("x"))
			if err != nil {
				t.Fatal(err)
			}
			upper.Data, upper.Ends = bytes.ToUpper(accepted.Data), accepted.Ends
			upper.CopyOriginFrom(accepted)
			accepted, err = second.FilterBadRows(&upper, newLetterValidator("Y"))
			if err != nil || string(accepted.Data) != kept {
				t.Fatalf("kept %q with %v, expected %q", accepted.Data, err, kept)
			}
			if expected := append(firstRejects, secondRejects...); !slices.Equal(*rejects, expected) {
				t.Fatalf("rejected %q, expected %q", *rejects, expected)
			}
		}
	})
}

func TestRejectFilterRequiresRejecterAndRowError(t *testing.T) {
	b := &Block{Data: []byte("x\n"), Ends: []uint32{2}}
	if _, err := new(RejectFilter).FilterBadRows(b, newLetterValidator("x")); !IsBadRow(err) {
		t.Errorf("with no rejecter, got %v", err)
	}
	fatal := b.ErrorAt(0, "fatal", "")
	if _, err := (&RejectFilter{Rejects: Discard{}}).FilterBadRows(b, func(*Block) error { return fatal }); !errors.Is(err, fatal) {
		t.Errorf("got %v, expected the fatal error", err)
	}
}
