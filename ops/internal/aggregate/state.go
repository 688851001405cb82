package aggregate

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/ffkit/ffkit/internal/appendfile"
	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/internal/statefile"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/record"
)

const totalsVersion = 1

// The body of a totals file is a sequence of records, each a kind byte and two frames: head and tail.
const (
	definitionRecord    = 'd' // the definition; [expr.Grouping.SortTypes]
	sampleRecord        = 's' // empty; the label of a sample row, from which key formats are inferred
	formatExampleRecord = 'w' // a column name; a value that shows the column's number or date format
	batchRecord         = 'b' // a batch name; the digest of its records
	groupRecord         = 'g' // empty; a group's label and partials
	multisetRecord      = 'v' // the tag and key of one multiset value of the preceding group; its count
)

// maxSampleLabels limits the number of sample records.
const maxSampleLabels = 500

type storedRecord struct {
	kind       byte
	head, tail []byte
}

// isMultisetValue reports whether r is a multiset record whose tag refers to one of folds that needs a multiset.
func (r *storedRecord) isMultisetValue(folds []expr.Fold) bool {
	if r.kind != multisetRecord || len(r.head) <= multisetTagSize {
		return false
	}
	i := binary.BigEndian.Uint32(r.head) ^ multisetTag<<24
	return i < uint32(len(folds)) && needsMultiset(folds[i])
}

// A State is the file that stores totals between runs. It is locked while open.
type State struct {
	name     string
	file     *statefile.State
	body     *bufio.Reader  // nil if there are no stored totals
	bodySize uint64         // of the body
	metadata []storedRecord // the records before the first group
	next     storedRecord   // the next unprocessed record
	update   *statefile.Update

	definition string
	sample     [][]byte
	batch      string
	digest     *appendfile.Digest
}

// OpenState waits for the lock on the file name. If reset is set, the stored totals are ignored.
// The caller must call Close.
func OpenState(name string, reset bool) (*State, error) {
	file, err := statefile.Open(name, "totals", totalsVersion)
	if err != nil {
		return nil, err
	}
	return loadState(name, file, reset)
}

// OpenStateAfter is like [OpenState], but calls beforeWait if it has to wait for the lock.
func OpenStateAfter(name string, reset bool, beforeWait func() error) (*State, error) {
	file, err := statefile.OpenWithWaitHook(name, "totals", totalsVersion, beforeWait)
	if err != nil {
		return nil, err
	}
	return loadState(name, file, reset)
}

// loadState takes ownership of file.
func loadState(name string, file *statefile.State, reset bool) (_ *State, err error) {
	s := &State{name: name, file: file}
	if !reset {
		err = s.readMetadata()
	} else {
		err = file.CheckKind()
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return s, nil
}

// RestrictAccess applies limit to the permissions of the next version of the file.
func (s *State) RestrictAccess(limit *fileutil.AccessLimit) { s.file.Access = limit }

// ListDigests returns the digest of each stored batch, by name.
func (s *State) ListDigests() map[string]string {
	digests := map[string]string{}
	for _, r := range s.listRecords(batchRecord) {
		digests[string(r.head)] = string(r.tail)
	}
	return digests
}

func (s *State) readMetadata() error {
	body, err := s.file.OpenBody()
	if body == nil {
		return err
	}
	s.body, s.bodySize = bufio.NewReaderSize(body, 64<<10), uint64(body.Size())
	for err = s.readRecord(); err == nil && s.next.kind != groupRecord && s.next.kind != 0; err = s.readRecord() {
		s.metadata = append(s.metadata, s.next)
		s.next = storedRecord{}
	}
	if err == nil && (len(s.metadata) == 0 || s.metadata[0].kind != definitionRecord) {
		return s.file.NewCorruptionError()
	}
	return err
}

// readRecord reads the next record into s.next. At the end of the body, s.next.kind is 0.
func (s *State) readRecord() (err error) {
	r := &s.next
	r.kind, err = s.body.ReadByte()
	if err == io.EOF {
		return nil
	}
	for _, text := range []*[]byte{&r.head, &r.tail} {
		var n uint64
		if err == nil {
			n, err = binary.ReadUvarint(s.body)
		}
		if err != nil {
			return s.file.WrapReadError(err)
		} else if n > s.bodySize || r.kind == 0 {
			return s.file.NewCorruptionError()
		}
		*text = slices.Grow((*text)[:0], int(n))[:n]
		_, err = io.ReadFull(s.body, *text)
	}
	return s.file.WrapReadError(err)
}

func (s *State) listRecords(kind byte) []storedRecord {
	return slices.DeleteFunc(slices.Clone(s.metadata), func(r storedRecord) bool { return r.kind != kind })
}

// getSampleKeys returns the keyCount values of each stored sample label.
func (s *State) getSampleKeys(keyCount int) (keys [][][]byte) {
	for _, r := range s.listRecords(sampleRecord) {
		values := make([][]byte, keyCount)
		for i := range values {
			values[i], r.tail = spill.CutFrame(r.tail)
		}
		keys = append(keys, values)
	}
	return keys
}

// addFormatExamples returns t with the stored format examples in its sample, because one batch alone may be ambiguous.
func (s *State) addFormatExamples(t *record.Table) *record.Table {
	for _, r := range s.listRecords(formatExampleRecord) {
		if column, err := t.FindColumn(string(r.head)); err == nil {
			t = t.WithSampleOf([]int{column}, [][][]byte{{r.tail}})
		}
	}
	return t
}

// checkDefinition returns an error if the stored totals have a different definition.
func (s *State) checkDefinition(definition string, g *expr.Grouping) error {
	s.definition = definition
	if s.body == nil {
		return nil
	}
	stored := s.metadata[0]
	if string(stored.head) != definition || len(stored.tail) != len(g.Accumulators) {
		return &record.Error{
			File: s.name, Cause: fmt.Sprintf("the totals were made with other groups or expressions: %s", bytes.TrimSpace(stored.head)),
			Hint: fmt.Sprintf("use those, or reset the totals with %s or another file", option.Reset),
		}
	}
	g.RestoreSortTypes(stored.tail)
	return nil
}

// restoreGroups loads the stored groups into g. It encodes their keys again, because the sort order may have changed.
func (s *State) restoreGroups(g *grouper, keys *sortkey.Encoder, t *record.Table, batch string) (err error) {
	for _, values := range keys.SampleKeys() {
		var label []byte
		for _, value := range values {
			label = spill.AppendFrame(label, value)
		}
		if len(s.sample) < maxSampleLabels && len(label) > len(values) && len(label) < 200 {
			s.sample = append(s.sample, label)
		}
	}
	s.batch = batch
	if batch != "" {
		s.digest = new(appendfile.Digest)
		s.digest.Add(t.Header)
		g.digest, g.isRepeatedBatch = s.digest, s.findStoredDigest() != nil
	}
	var key []byte
	for s.next.kind != 0 {
		if s.next.kind != groupRecord && !s.next.isMultisetValue(g.groups.folds) {
			return s.file.NewCorruptionError()
		}
		if s.next.kind == multisetRecord {
			err = g.pushItem(multisetTableIndex, append(key, s.next.head...), s.next.tail)
		} else if key, err = s.appendKey(key[:0], keys, g.groups.keyCount); err == nil {
			err = g.pushItem(groupTableIndex, key, s.next.tail)
		}
		if err == nil {
			err = s.readRecord()
		}
		if err != nil {
			return err
		}
	}
	return g.flushPending()
}

// appendKey appends the key of the group in s.next.
func (s *State) appendKey(key []byte, keys *sortkey.Encoder, keyCount int) (_ []byte, err error) {
	for part, label := 0, s.next.tail; part < keyCount; part++ {
		var value []byte
		value, label = spill.CutFrame(label)
		key, err = keys.AppendPart(key, part, value)
		if err != nil {
			return nil, fmt.Errorf("%s: a stored group does not fit this input: %w", s.name, err)
		}
	}
	return key, nil
}

// findStoredDigest returns the stored digest of s.batch, or nil if the batch is new.
func (s *State) findStoredDigest() []byte {
	for _, r := range s.metadata {
		if r.kind == batchRecord && string(r.head) == s.batch {
			return r.tail
		}
	}
	return nil
}

// beginUpdate starts the new file, after the input has been read. It returns nil if the batch is already stored.
func (s *State) beginUpdate(t *record.Table, g *expr.Grouping, repeatHint string) (_ *stateWriter, err error) {
	if storedDigest := s.findStoredDigest(); storedDigest != nil {
		if string(storedDigest) != s.digest.String() {
			err = &record.Error{
				File: s.name, Cause: fmt.Sprintf("the batch %q has been added before, with other records", s.batch),
				Hint: cmp.Or(repeatHint, fmt.Sprintf("give new records a new %s; to correct a batch, %s and add them all again", option.Batch, option.Reset)),
			}
		}
		return nil, err
	}
	s.update, err = s.file.BeginUpdate()
	if err != nil {
		return nil, err
	}
	writer := &stateWriter{update: s.update}
	writer.writeRecord(definitionRecord, []byte(s.definition), g.SortTypes())
	for _, r := range s.listRecords(batchRecord) {
		writer.writeRecord(r.kind, r.head, r.tail)
	}
	for _, column := range g.Columns() {
		if value := scalar.FindFormatExample(t, column); value != nil {
			writer.writeRecord(formatExampleRecord, []byte(t.Columns[column]), value)
		}
	}
	for _, label := range s.sample {
		writer.writeRecord(sampleRecord, nil, label)
	}
	if s.digest != nil {
		writer.writeRecord(batchRecord, []byte(s.batch), []byte(s.digest.String()))
	}
	return writer, nil
}

// Commit replaces the file with the totals of a successful run.
func (s *State) Commit() error { return s.update.Commit() }

// Close discards any uncommitted update, and releases the lock.
func (s *State) Close() {
	s.update.Abort()
	s.file.Close()
}

// A stateWriter writes the records of a new totals file. finish may be called on a nil stateWriter.
type stateWriter struct {
	update  *statefile.Update
	scratch []byte
}

func (s *stateWriter) writeRecord(kind byte, head, tail []byte) {
	s.scratch = spill.AppendFrame(spill.AppendFrame(append(s.scratch[:0], kind), head), tail)
	s.update.Append(s.scratch)
}

func (s *stateWriter) finish() error {
	if s == nil {
		return nil
	}
	return s.update.Prepare()
}
