package join

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/ffkit/ffkit/ops/internal/spill"
)

type searchResult uint8

const (
	noMatch searchResult = iota
	oneMatch
	conflictingMatches
)

// A treeSearch finds the table row that matches a record. It is not safe for concurrent use.
type treeSearch struct {
	*boundTree
	policy Policy
	values []searchKey

	result searchResult
	cost   uint64 // of the current match; lower is better
	digest uint64
	tail   []byte
}

// A searchKey is a record's value for one bound, with the range of 64-bit words that have it as a prefix.
type searchKey struct {
	key              []byte
	minWord, maxWord uint64
}

func (s *treeSearch) findMatch(values [][]byte) (searchResult, error) {
	s.values, s.result = s.values[:0], noMatch
	if s.rowCount == 0 {
		return noMatch, nil
	}
	for _, key := range values {
		var word uint64
		for i, c := range key[:min(len(key), 8)] {
			word |= uint64(c) << ((56 - 8*i) & 63)
		}
		s.values = append(s.values, searchKey{key, word, word | ^uint64(0)>>(8*len(key))})
	}
	err := s.searchNode(s.root)
	return s.result, err
}

// findCandidates returns a bit mask of the entries of n whose subtree may satisfy every bound.
func (s *treeSearch) findCandidates(n treeNode) uint {
	candidates := uint(1)<<n.entryCount() - 1
	stride := 2 - spill.BoolToInt(n.isLeaf())
	for i := 0; i < len(s.values) && candidates != 0; i++ {
		value, accepts, low := &s.values[i], &s.bounds[i].TrueWhen, i*stride
		high := low + stride - 1
		switch {
		case accepts[0] && accepts[2]:
			lowBelow, lowAbove := n.compareCells(low, value)
			highBelow, highAbove := n.compareCells(high, value)
			candidates &= lowBelow | lowAbove | highBelow | highAbove
			continue
		case !accepts[0]:
			below, above := n.compareCells(high, value)
			candidates &^= below
			if !accepts[1] {
				candidates &= above
			}
		}
		if !accepts[2] {
			below, above := n.compareCells(low, value)
			candidates &^= above
			if !accepts[1] {
				candidates &= below
			}
		}
	}
	return candidates
}

// compareCells returns bit masks of the entries whose given cell is below value, and above it. Neither key is a
// proper prefix of the other, so the first eight bytes usually decide, whatever follows a shorter cell.
func (n treeNode) compareCells(cell int, value *searchKey) (below, above uint) {
	data, width, entries := n.data, countCellsPerEntry(n.boundCount, n.isLeaf()), n.entryCount()
	minWord, maxWord := value.minWord, value.maxWord
	for position := nodeHeaderSize + 4*((entries-1)*width+cell); position >= nodeHeaderSize; position -= 4 * width {
		offset := int(binary.LittleEndian.Uint32(data[position : position+4]))
		word := binary.BigEndian.Uint64(data[offset : offset+8])
		below, above = 2*below+uint(spill.BoolToInt(word < minWord)), 2*above+uint(spill.BoolToInt(word > maxWord))
	}
	for ties := (1<<entries - 1) &^ (below | above); ties != 0 && len(value.key) > 8; ties &= ties - 1 {
		e := bits.TrailingZeros(ties)
		order := bytes.Compare(n.getCell(e*width+cell), value.key)
		below, above = below|uint(spill.BoolToInt(order < 0))<<e, above|uint(spill.BoolToInt(order > 0))<<e
	}
	return below, above
}

// getCost returns the lowest cost that a row in subtree can have.
func (s *treeSearch) getCost(subtree subtreeSummary) uint64 {
	if s.policy == TakeLast {
		return ^subtree.lastRow
	}
	return subtree.firstRow
}

// searchNode searches the candidate entries of the node at nodeSpan, lowest cost first.
func (s *treeSearch) searchNode(nodeSpan spill.Span) error {
	n, err := s.readNode(nodeSpan)
	if err != nil {
		return err
	}
	var order [fanOut]int
	var costs [fanOut]uint64
	count := 0
	for set := s.findCandidates(n); set != 0; set &= set - 1 {
		e := bits.TrailingZeros(set)
		if count == 0 && set&(set-1) == 0 {
			order[0], count = e, 1 // a single candidate needs no sorting
			break
		}
		subtree, _ := n.getSummary(e)
		i := count
		for count++; i > 0 && costs[i-1] > s.getCost(subtree); i-- {
			order[i] = order[i-1]
			costs[i] = costs[i-1]
		}
		order[i], costs[i] = e, s.getCost(subtree)
	}
	for i := 0; i < count && s.result != conflictingMatches && err == nil; i++ {
		subtree, body := n.getSummary(order[i])
		hasOtherDigest := s.policy == RejectConflict && s.result == oneMatch && subtree.digest != s.digest
		switch {
		case s.result == oneMatch && s.getCost(subtree) > s.cost && !hasOtherDigest:
		case !n.isLeaf():
			child := spill.ReadSpan(body)
			err = s.searchNode(child)
		case hasOtherDigest:
			s.result = conflictingMatches
		default:
			s.result, s.cost, s.digest, s.tail = oneMatch, s.getCost(subtree), subtree.digest, body
		}
	}
	return err
}
