package flow

import (
	"slices"
	"sync"
)

// A fifoSemaphore limits the number of concurrent tasks, and grants slots in request order.
type fifoSemaphore struct {
	mu        sync.Mutex
	freeCount int
	waiters   []chan struct{}
}

// requestSlot returns a channel that is closed when a slot is granted. The caller must pass it to releaseSlot.
func (s *fifoSemaphore) requestSlot() chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	request := make(chan struct{})
	s.waiters = append(s.waiters, request)
	s.grantSlots()
	return request
}

// releaseSlot frees the slot of request, or cancels request if it is still queued.
func (s *fifoSemaphore) releaseSlot(request chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-request:
		s.freeCount++
		s.grantSlots()
	default:
		s.waiters = slices.DeleteFunc(s.waiters, func(other chan struct{}) bool { return other == request })
	}
}

func (s *fifoSemaphore) grantSlots() {
	for s.freeCount > 0 && len(s.waiters) > 0 {
		close(s.waiters[0])
		s.waiters = s.waiters[1:]
		s.freeCount--
	}
}
