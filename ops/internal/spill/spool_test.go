package spill_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/record"
)

// A lineSource supplies one block per element of lines, with one record on that line, and then finalErr.
type lineSource struct {
	lines    []int64
	finalErr error
}

func (s *lineSource) Table() *record.Table { return new(record.Table) }

func (s *lineSource) Next(b *record.Block) error {
	b.Reset()
	if len(s.lines) == 0 {
		return s.finalErr
	}
	b.Append([]byte("a,b\n"))
	b.Origin.Name = "in.csv"
	b.Origin.Lines = append(b.Origin.Lines, s.lines[0])
	s.lines = s.lines[1:]
	return nil
}

func TestSpoolReplaysBlocksBeforeSourceError(t *testing.T) {
	expected := []int64{2, 7, 300}
	for _, finalErr := range []error{io.EOF, errors.New("injected failure")} {
		spool := spill.NewSpool(&lineSource{expected, finalErr}, t.TempDir())
		defer spool.Close()
		err := spool.ReadAhead(t.Context(), func(*record.Block) {})
		if (err == nil) != (finalErr == io.EOF) || spool.RecordCount() != 3 {
			t.Fatalf("ReadAhead returned %v after %d records", err, spool.RecordCount())
		}
		var b record.Block
		var actual []int64
		for err = spool.Next(&b); err == nil; err = spool.Next(&b) {
			if string(b.Record(0)) != "a,b\n" || b.Origin.Name != "in.csv" {
				t.Fatalf("got %q from %q", b.Data, b.Origin.Name)
			}
			actual = append(actual, b.Line(0))
		}
		if !errors.Is(err, finalErr) || !slices.Equal(actual, expected) {
			t.Errorf("got the lines %v and %v, expected %v and %v", actual, err, expected, finalErr)
		}
	}
}

func TestSpoolReturnsWriteErrorToConsumer(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o666); err != nil {
		t.Fatal(err)
	}
	spool := spill.NewSpool(&lineSource{[]int64{2, 3}, io.EOF}, file)
	defer spool.Close()
	writeErr := spool.ReadAhead(t.Context(), func(*record.Block) {})
	if err := spool.Next(new(record.Block)); writeErr == nil || !errors.Is(err, writeErr) {
		t.Errorf("ReadAhead returned %v, and Next returned %v", writeErr, err)
	}
}
