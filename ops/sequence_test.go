package ops_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/record"
)

// drawSequence is biased toward the limits of int64, and toward steps that span most of its range.
func drawSequence(t *rapid.T) ops.Sequence {
	number := rapid.OneOf(
		rapid.Int64Range(-9, 9), rapid.Int64Range(math.MaxInt64-9, math.MaxInt64),
		rapid.Int64Range(math.MinInt64, math.MinInt64+9), rapid.Int64(),
	)
	s := ops.Sequence{Start: number.Draw(t, "start"), Step: number.Filter(func(n int64) bool { return n != 0 }).Draw(t, "step")}
	s.End = rapid.Ptr(number, true).Draw(t, "end")
	if s.End != nil {
		s.Cycle = rapid.Bool().Draw(t, "cycle")
		if s.Step > 0 != (*s.End > s.Start) {
			s.Start, *s.End = *s.End, s.Start
		}
	}
	return s
}

// A referenceCounter holds the last number of each group as a big.Int, which cannot overflow.
type referenceCounter map[string]*big.Int

// numberRows returns the numbered rows, or false if the sequence ends first.
func (c referenceCounter) numberRows(s ops.Sequence, rows []row) (numberedRows []string, ok bool) {
	for _, r := range rows {
		group := ""
		if len(s.Groups) > 0 {
			group = r.word
		}
		n := big.NewInt(s.Start)
		if last := c[group]; last != nil {
			n.Add(last, big.NewInt(s.Step))
		}
		if !n.IsInt64() || s.End != nil && n.Cmp(big.NewInt(*s.End)) == big.NewInt(s.Step).Sign() {
			if !s.Cycle {
				return nil, false
			}
			n.SetInt64(s.Start)
		}
		c[group], numberedRows = n, append(numberedRows, n.String()+","+r.text)
	}
	return numberedRows, true
}

// checkSequence runs s on random rows, and asserts that the result matches c.
func (c referenceCounter) checkSequence(t *rapid.T, s ops.Sequence) (spilled, ended bool) {
	rows := drawRows(t)
	if expected, ok := c.numberRows(s, rows); ok {
		return checkRun(t, s, drawSource(t, rows), expected), false
	}
	if _, err := s.Run(context.Background(), drawSource(t, rows), new(sink)); err == nil || !strings.Contains(err.Error(), "passed its end") {
		t.Fatalf("got %v, expected the sequence to end", err)
	}
	return false, true
}

func TestSequenceMatchesReference(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s := drawSequence(t)
		s.Resources = drawResources(t, "")
		referenceCounter{}.checkSequence(t, s)
	})
}

func TestGroupedSequenceMatchesReference(t *testing.T) {
	t.Parallel()
	checkWithSpills(t, func(t *rapid.T, resources ops.Resources) bool {
		s := drawSequence(t)
		s.Resources, s.Groups = resources, []record.Key{{Column: "word"}}
		spilled, _ := referenceCounter{}.checkSequence(t, s)
		return spilled
	})
}

func TestRunsThatShareAStateEqualOneRun(t *testing.T) {
	t.Parallel()
	dir, files := t.TempDir(), 0
	rapid.Check(t, func(t *rapid.T) {
		files++
		s, counter := drawSequence(t), referenceCounter{}
		s.Threads, s.State = rapid.IntRange(1, 4).Draw(t, "threads"), filepath.Join(dir, fmt.Sprint(files))
		for runs, ended := 0, false; runs < 3 && !ended; runs++ {
			_, ended = counter.checkSequence(t, s)
		}
	})
}

// The process may be killed at any time, so the file must cover a number before the sink receives it.
func TestStateIsSavedBeforeNumberIsIssued(t *testing.T) {
	t.Parallel()
	s := ops.Sequence{Start: 1, State: filepath.Join(t.TempDir(), "state")}
	errStop := errors.New("the target failed")
	dst := new(sink)
	checkStateCovers := func(*record.Block) error {
		content, err := os.ReadFile(s.State)
		var last int
		if err == nil {
			_, err = fmt.Sscanf(string(content), "ffkit sequence 1\nlast %d", &last)
		}
		if err != nil || last < len(dst.records) {
			t.Errorf("the state is at %d (%v) when %d has been given", last, err, len(dst.records))
		}
		if len(dst.records) >= 700 {
			return errStop
		}
		return nil
	}
	dst.onWrite = checkStateCovers
	if _, err := s.Run(t.Context(), &source{slices.Repeat([]string{"1,w,x,0\n"}, 1000), 7}, dst); !errors.Is(err, errStop) {
		t.Errorf("got %v, expected %v", err, errStop)
	}
	_ = checkStateCovers(nil) // also after the failed run has released its reservation
}
