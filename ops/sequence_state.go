package ops

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/statefile"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/record"
)

const (
	sequenceStateVersion = 1
	sequenceStateBody    = "last %d\nstep %d\n"
	waiterPollInterval   = 100 * time.Millisecond
)

// A sequenceState persists a sequence in a file. A number is synced to disk before it is issued, so a
// killed run leaves a gap and never a duplicate. A nil sequenceState persists nothing.
type sequenceState struct {
	numbers      *progression
	stopWatching context.CancelFunc

	mu            sync.Mutex
	file          *statefile.State // nil once it is unlocked
	reservedCount uint64           // numbers of this run that the file covers
}

// openSequenceState locks the file name, and makes numbers continue after the stored value.
// The holder of the lock and a run that waits for it may be connected by pipes, so both spool their input.
func openSequenceState(ctx context.Context, name string, access *fileutil.AccessLimit, numbers *progression, input *spill.Spool) (*sequenceState, error) {
	file, err := statefile.OpenWithWaitHook(name, "sequence", sequenceStateVersion, func() error { return input.ReadAhead(ctx, func(*record.Block) {}) })
	if err != nil {
		return nil, err
	}
	file.Access = access
	body, err := file.Load(128)
	if err == nil && body != nil {
		var last, step int64
		_, err = fmt.Sscanf(string(body), sequenceStateBody, &last, &step)
		if err != nil {
			err = file.NewCorruptionError()
		} else if step < 0 != (numbers.step < 0) {
			err = &record.Error{
				File: name, Cause: fmt.Sprintf("the saved sequence has steps of %d, so steps of %d would repeat its numbers", step, numbers.step),
				Hint: "keep the direction, or use another state file", Usage: true,
			}
		}
		numbers.continueAfter(last)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	s := &sequenceState{file: file, numbers: numbers}
	ctx, s.stopWatching = context.WithCancel(ctx)
	go s.unlockForWaiter(ctx, input)
	return s, nil
}

// unlockForWaiter waits until another run requests the lock. It then counts the rest of the input,
// reserves exactly that many numbers and unlocks, even if this run's output is blocked.
func (s *sequenceState) unlockForWaiter(ctx context.Context, input *spill.Spool) {
	for hasWaiter := false; !hasWaiter; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(waiterPollInterval):
		}
		s.mu.Lock()
		hasWaiter = ctx.Err() == nil && s.file.HasWaiter()
		s.mu.Unlock()
	}
	_ = input.ReadAhead(ctx, func(*record.Block) {}) // the run gets the error from input.Next, after the same records
	recordCount := input.RecordCount()
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	count := min(recordCount, s.numbers.countRemaining(0))
	if count == 0 || s.save(count) == nil {
		s.file.Close()
		s.file = nil
	}
}

// reserve ensures that the file covers the first n numbers.
func (s *sequenceState) reserve(n uint64) error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if n <= s.reservedCount {
		return nil
	}
	// Each save syncs the file, so reservations double. A gap is then at most the count already issued.
	if s.reservedCount > 0 {
		n += min(n, s.numbers.countRemaining(n))
	}
	return s.save(n)
}

func (s *sequenceState) save(n uint64) error {
	err := s.file.Save(fmt.Appendf(nil, sequenceStateBody, s.numbers.getValue(n-1), s.numbers.step))
	// After a failure the file has either value.
	if err == nil || n < s.reservedCount {
		s.reservedCount = n
	}
	return err
}

// close releases the numbers that were reserved but not issued, and unlocks the file.
func (s *sequenceState) close(issued uint64) error {
	if s == nil {
		return nil
	}
	s.stopWatching()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		return nil
	}
	defer s.file.Close()
	if issued >= s.reservedCount {
		return nil
	}
	return s.save(issued)
}
