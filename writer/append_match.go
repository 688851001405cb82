package writer

import (
	"bytes"
	"context"
	"errors"
	"hash/maphash"
	"io"

	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
)

// maxComparedLines bounds the memory of countMatches to a few MiB.
const maxComparedLines = 100_000

// maxScannedLine exceeds any reader.Options.MaxRecord, because the lines were already accepted.
const maxScannedLine = 1 << 30

// scanBlocks calls visit with the decompressed and decoded lines of content, until visit returns false.
func (w *Writer) scanBlocks(content io.Reader, s *record.Schema, visit func(*record.Block) bool) error {
	r, err := reader.OpenNamed(context.Background(), w.name, reader.Options{
		Stdin: content, MaxRecord: maxScannedLine, Hints: record.Hints{Header: record.NoHeader, Lines: true},
		Schema: &record.Schema{Encoding: s.Encoding, NoEOL: s.NoEOL, Length: s.RecordLength()},
	})
	if err != nil {
		return err
	}
	defer r.Close()
	var block record.Block
	for {
		if err := r.Next(&block); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !visit(&block) {
			return nil
		}
	}
}

// scanLines is like scanBlocks, but calls visit with each line, without its line ending.
func (w *Writer) scanLines(content io.Reader, s *record.Schema, visit func(line []byte) bool) error {
	return w.scanBlocks(content, s, func(b *record.Block) bool {
		for row := range b.Len() {
			if !visit(bytes.TrimRight(b.Record(row), "\r\n")) {
				return false
			}
		}
		return true
	})
}

// countMatches returns how many of the first distinct lines of appended occur in existing, and how many it compared.
func (w *Writer) countMatches(existing, appended io.Reader, s *record.Schema) (matchCount, lineCount int, err error) {
	seed, missing := maphash.MakeSeed(), map[uint64]bool{}
	err = w.scanLines(appended, s, func(line []byte) bool {
		missing[maphash.Bytes(seed, line)] = true
		return len(missing) < maxComparedLines
	})
	if err != nil {
		return 0, 0, err
	}
	lineCount = len(missing)
	err = w.scanLines(existing, s, func(line []byte) bool {
		delete(missing, maphash.Bytes(seed, line))
		return len(missing) > 0
	})
	return lineCount - len(missing), lineCount, err
}
