package join

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/ffkit/ffkit/internal/hashtab"
	"github.com/ffkit/ffkit/ops/internal/spill"
)

// A partitionProber holds one partition of a spilled master in a hash table. Each value is a byte that is 1
// once the key has matched, followed by the key's match list as a frame.
type partitionProber struct {
	*spilledJoin
	table     *hashtab.Table
	seed      hashtab.Seed // differs from spilledJoin.seed, under which a partition's hashes cluster
	partition int

	currentKey []byte // the sorter key of the master rows being added
	matchList  []byte
	listOffset int64 // of those rows in longLists, if they are stored there

	keys    hashtab.Keys
	rows    []uint32
	refs    [hashtab.BatchSize]hashtab.Ref
	scratch []byte
}

// probePartitions looks up every probe key, and collects the unmatched master rows.
func (s *spilledJoin) probePartitions() error {
	a := &partitionProber{spilledJoin: s, table: hashtab.New(s.CacheSize), seed: hashtab.NewSeed()}
	defer a.table.Close()
	err := s.byHash.DrainItems(func(key, item []byte) (err error) {
		if len(a.currentKey) > 0 && !bytes.Equal(key, a.currentKey) {
			a.endKey()
		}
		if partition := int(binary.BigEndian.Uint16(key)) / s.partitionWidth; partition != a.partition {
			a.partition, err = partition, a.endPartition()
		}
		if key[4] == probeTag {
			a.probeKeys(item[:spill.RowNumberSize], item[spill.RowNumberSize:])
		} else {
			a.addRow(key, item)
		}
		return cmp.Or(err, s.longLists.Err, s.byBlock.Err)
	})
	if err != nil {
		return err
	}
	if len(a.currentKey) > 0 {
		a.endKey()
	}
	s.byHash.Release(s.spilledBytes)
	s.byHash = nil
	return cmp.Or(a.endPartition(), s.longLists.Err)
}

func (a *partitionProber) addRow(key, row []byte) {
	if len(a.currentKey) == 0 {
		a.currentKey = append(a.currentKey, key...)
		a.matchList = append(a.matchList[:0], inlineList)
	} else if a.policy == TakeLast {
		a.matchList = a.matchList[:1]
	} else if a.policy != "" {
		if first, _ := spill.CutFrame(a.matchList[1:]); a.policy == RejectConflict && a.matchList[0] == inlineList && a.hasConflict(first, row) {
			a.matchList = append(a.matchList[:0], conflictList)
		}
		return
	}
	a.matchList = spill.AppendFrame(a.matchList, row)
	if a.policy == "" {
		a.spillLongList()
	}
}

// spillLongList moves the rows of a list longer than maxInlineListSize to longLists.
func (a *partitionProber) spillLongList() {
	if a.matchList[0] == inlineList && len(a.matchList) > maxInlineListSize {
		a.matchList[0], a.listOffset = spilledList, a.longLists.Size()
	}
	if a.matchList[0] == spilledList {
		a.longLists.Append(a.matchList[1:])
		a.matchList = a.matchList[:1]
	}
}

func (a *partitionProber) endKey() {
	a.spillLongList()
	if a.matchList[0] == spilledList {
		a.matchList = spill.Span{Offset: a.listOffset, Size: a.longLists.Size() - a.listOffset}.AppendTo(a.matchList)
	}
	a.keys.Reset()
	a.keys.Append(a.currentKey[5:])
	a.keys.Hash(a.seed)
	a.currentKey, a.scratch = a.currentKey[:0], spill.AppendFrame(append(a.scratch[:0], 0), a.matchList)
	value, _ := a.table.Add(&a.keys, 0, len(a.scratch))
	copy(a.table.Bytes(value), a.scratch)
}

func (a *partitionProber) probeKeys(block, probes []byte) {
	for len(probes) > 0 {
		a.keys.Reset()
		for a.rows = a.rows[:0]; len(probes) > 0 && len(a.rows) < hashtab.BatchSize; {
			var key []byte
			a.rows = append(a.rows, binary.LittleEndian.Uint32(probes))
			key, probes = spill.CutFrame(probes[4:])
			a.keys.Append(key)
		}
		a.keys.Hash(a.seed)
		a.table.Find(&a.keys, 0, a.refs[:len(a.rows)])
		results := a.scratch[:0]
		for i, row := range a.rows {
			if a.refs[i] != 0 {
				value := a.table.Bytes(a.refs[i])
				matchList, _ := spill.CutFrame(value[1:])
				value[0], results = 1, spill.AppendFrame(binary.LittleEndian.AppendUint32(results, row), matchList)
			}
		}
		a.scratch = results
		if len(results) > 0 {
			a.byBlock.AddItem(block, nil, results)
		}
	}
}

func (a *partitionProber) endPartition() (err error) {
	defer a.table.Reset()
	if !a.keepsMaster {
		return nil
	}
	for e := range a.table.All() {
		value := a.table.Bytes(e.Value)
		switch matchList, _ := spill.CutFrame(value[1:]); {
		case value[0] != 0:
		case matchList[0] == spilledList:
			s := spill.ReadSpan(matchList[1:])
			err = a.longLists.ForEachFrame(s, &a.scratch, a.unmatchedMaster.addRow)
		default:
			for rest := matchList[1:]; len(rest) > 0 && err == nil; {
				var row []byte
				row, rest = spill.CutFrame(rest)
				err = a.unmatchedMaster.addRow(row)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
