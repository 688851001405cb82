package cli

import (
	"sync"
	"time"
)

// commit publishes the targets and then the persistent state.
func (s *Session) commit() error {
	if err := s.Targets.Prepare(); err != nil {
		return err
	}
	if err := s.restrictSideFiles(); err != nil {
		return err
	}
	if err := s.exchangeSources(); err != nil {
		return err
	}
	unlock, err := s.lockInPlaceFiles()
	defer unlock()
	if err != nil {
		return err
	}
	s.waitForPendingSignal()
	// The signal handler waits for this lock, so it finds either all targets published or none.
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.Context.Err(); err != nil {
		return err
	}
	// If the process dies between the two steps, the next run adds the same batch to the unchanged totals.
	if err := s.publishTargets(); err != nil || s.state == nil {
		return err
	}
	return s.Targets.AnnotateError(s.state.Commit())
}

// cleanUp stops running scripts and discards unpublished output. It calls onFilesRemoved when the only
// remaining work is to notify the readers of pipes.
func (s *Session) cleanUp(onFilesRemoved func()) {
	s.mu.Lock()
	s.progressBar.stop()
	stop := s.stopFunc
	s.closeState()
	s.mu.Unlock()
	// The goroutine that copies a script's output may be blocked in a write, which discarding the targets unblocks.
	var stopGroup sync.WaitGroup
	if stop != nil {
		stopGroup.Go(stop)
	}
	s.Targets.Abort(func() {
		stopped := make(chan struct{})
		go func() {
			stopGroup.Wait()
			close(stopped)
		}()
		select {
		case <-stopped:
		case <-time.After(scriptStopTimeout):
		}
		onFilesRemoved()
	})
}

// SetStopFunc makes a terminating signal call stop, until unset is called.
func (s *Session) SetStopFunc(stop func()) (unset func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopFunc = stop
	if stop == nil {
		return nil
	}
	return func() { s.SetStopFunc(nil) }
}
