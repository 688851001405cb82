package partition

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"strings"
	"sync/atomic"

	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/ops/internal/worker"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/sortext"
)

// A scatter streams records to the first MaxOpen partitions. Records of the other partitions are deferred
// to a sorter, which returns them one partition at a time.
type scatter struct {
	Config
	table *record.Table
	open  OpenFunc

	openSinks   []*BufferedSink
	byLabel     map[string]*BufferedSink
	names       nameAllocator
	openedCount int

	isOpenSetFinal atomic.Bool    // openSinks and byLabel will not change any more
	nextPartition  int            // round-robin partition of the next record
	sequencer      writeSequencer // if not nil, workers write in their OnWork step
	sorter         *sortext.Sorter
}

func (p Config) scatterRecords(ctx context.Context, src record.Source, open OpenFunc) (spilledBytes int64, err error) {
	prototype, err := p.newClassifier(src.Table())
	if err != nil {
		return 0, err
	}
	s := &scatter{Config: p, table: src.Table(), open: open, byLabel: map[string]*BufferedSink{}, sorter: p.NewSorter(false)}
	defer s.sorter.Close()
	for p.By != Value && s.openedCount < min(p.N, p.MaxOpen) {
		part, err := s.openNext("", true)
		if err != nil {
			return 0, err
		}
		s.openSinks = append(s.openSinks, part)
	}
	s.isOpenSetFinal.Store(p.By != Value)
	if p.By != Value && p.N <= min(p.MaxOpen, maxSequencedSinks) {
		s.sequencer = make(writeSequencer, p.N)
	}
	err = worker.ForEachBlock(ctx, p.Threads, src, func() worker.Steps {
		j := &scatterJob{scatter: s, classifier: prototype.clone(), rejectFilter: record.RejectFilter{Rejects: s.table.Rejects}}
		return worker.Steps{OnRead: j.read, OnWork: j.work, OnEmit: func(*record.Block) error { return j.emit(ctx) }}
	})
	for _, part := range s.openSinks {
		if err == nil {
			err = part.close()
		}
	}
	if err == nil {
		err = s.writeDeferred(ctx)
	}
	return s.sorter.SpilledBytes(), err
}

func (s *scatter) openNext(label string, staysOpen bool) (*BufferedSink, error) {
	s.openedCount++
	part := NewNumberedInfo(s.openedCount, s.N)
	if s.By == Value {
		part = Info{Number: s.openedCount, Name: s.names.allocateName(label, staysOpen), Value: strings.ReplaceAll(label, "\x00", ",")}
	}
	sink, err := beginPartition(s.open, part, s.table)
	return &BufferedSink{Sink: sink}, err
}

func (s *scatter) writeDeferred(ctx context.Context) error {
	var part *BufferedSink
	advancePartition := func(label string) (err error) {
		if err = cmp.Or(context.Cause(ctx), part.close()); err == nil {
			buffer := part.getBuffer()
			part, err = s.openNext(label, false)
			part.buffer = buffer
		}
		return err
	}
	var last []byte
	err := spill.DrainTagged(ctx, s.sorter, s.table, func(tag []byte, records *record.Block) (err error) {
		n := int(binary.BigEndian.Uint32(tag[len(tag)-4:]))
		if s.By == Value && !bytes.Equal(tag, last) {
			last = append(last[:0], tag...)
			err = advancePartition(string(tag[len(tag)-4-n : len(tag)-4]))
		}
		for s.By != Value && s.openedCount <= n && err == nil {
			err = advancePartition("")
		}
		if err != nil {
			return err
		}
		return part.Write(records)
	})
	for s.By != Value && s.openedCount < s.N && err == nil {
		err = advancePartition("")
	}
	if err != nil {
		return err
	}
	return part.close()
}
