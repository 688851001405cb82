package partition

import (
	"context"
	"encoding/binary"

	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/sortext"
)

// A scatterJob distributes one block at a time to the partitions.
type scatterJob struct {
	scatter      *scatter
	classifier   *classifier
	tickets      []writeTicket
	rejectFilter record.RejectFilter

	regrouped, window record.Block
	isDispatched      bool
	openGroups        []openGroup
	deferred          sortext.Batch
	tag               []byte
}

type openGroup struct {
	rowGroup
	sink *BufferedSink
}

func (j *scatterJob) read(b *record.Block) error {
	s := j.scatter
	j.classifier.firstPartition, s.nextPartition = s.nextPartition, (s.nextPartition+b.Len())%s.N
	j.tickets = s.sequencer.appendTickets(j.tickets[:0])
	return nil
}

func (j *scatterJob) work(b *record.Block) error {
	s, k := j.scatter, j.classifier
	b, err := j.rejectFilter.FilterBadRows(b, k.classifyRows)
	if err == nil {
		k.regroup(&j.regrouped, b)
	}
	for index, ticket := range j.tickets {
		err = ticket.run(err, func() error {
			if group := k.byIndex[index]; group != 0 {
				return s.openSinks[index].Write(k.groups[group-1].getRecords(&j.window, &j.regrouped))
			}
			return nil
		})
	}
	// Until the set of open partitions is final, it depends on block order, so dispatch must wait for emit.
	j.isDispatched = s.isOpenSetFinal.Load()
	if err == nil && j.isDispatched && s.sequencer == nil {
		err = j.dispatchGroups()
	}
	return err
}

func (j *scatterJob) emit(ctx context.Context) error {
	if !j.isDispatched {
		if err := j.dispatchGroups(); err != nil {
			return err
		}
	}
	for _, g := range j.openGroups {
		if err := g.sink.Write(g.getRecords(&j.window, &j.regrouped)); err != nil {
			return err
		}
	}
	return j.scatter.sorter.Add(ctx, &j.deferred)
}

// dispatchGroups divides the block's groups into those of open partitions and those that are deferred to the sorter.
func (j *scatterJob) dispatchGroups() error {
	j.openGroups = j.openGroups[:0]
	j.deferred.Reset()
	for _, g := range j.classifier.groups {
		part, err := j.scatter.getOpenPartition(g)
		switch {
		case err != nil:
			return err
		case part != nil:
			j.openGroups = append(j.openGroups, openGroup{g, part})
			continue
		case j.scatter.By == Value:
			// The tag sorts values with colliding names next to each other.
			j.tag = append(append(appendFoldedName(j.tag[:0], escapeName(g.label)), 0), g.label...)
			j.tag = binary.BigEndian.AppendUint32(j.tag, uint32(len(g.label)))
		default:
			j.tag = binary.BigEndian.AppendUint32(j.tag[:0], uint32(g.index))
		}
		spill.AppendTagged(&j.deferred, j.tag, g.getRecords(&j.window, &j.regrouped))
	}
	return nil
}

// getOpenPartition returns the sink of g, opening it if possible, or nil if g must be deferred.
func (s *scatter) getOpenPartition(g rowGroup) (part *BufferedSink, err error) {
	if s.By != Value {
		if g.index < len(s.openSinks) {
			part = s.openSinks[g.index]
		}
		return part, nil
	}
	part = s.byLabel[g.label]
	if part == nil && len(s.openSinks) < s.MaxOpen {
		part, err = s.openNext(g.label, true)
		s.openSinks = append(s.openSinks, part)
		s.byLabel[g.label] = part
		s.isOpenSetFinal.Store(len(s.openSinks) == s.MaxOpen)
	}
	return part, err
}
