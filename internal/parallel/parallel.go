// Package parallel runs work on several goroutines and emits the results in input order.
package parallel

import (
	"context"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// ResolveThreads returns n if it is positive, and otherwise GOMAXPROCS.
func ResolveThreads(n int) int {
	if n > 0 {
		return n
	}
	return runtime.GOMAXPROCS(0)
}

// ForEach calls fn(worker, i) for every i in [0, n), on at most workerCount goroutines.
func ForEach(workerCount, n int, fn func(worker, i int)) {
	var next atomic.Int64
	runWorkers(min(workerCount, n), func(worker int) {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			fn(worker, i)
		}
	})
}

// runWorkers makes n concurrent calls to run, one of them on the calling goroutine, and waits for them.
func runWorkers(n int, run func(worker int)) {
	var group sync.WaitGroup
	for worker := 1; worker < n; worker++ {
		group.Go(func() { run(worker) })
	}
	run(0)
	group.Wait()
}

// A Job holds the buffers for one chunk of a stream. It is reused for later chunks.
type Job interface {
	// Read loads the next chunk or returns io.EOF. Calls are serialized across jobs.
	Read() error
	// Work processes the chunk. It runs concurrently with other jobs.
	Work() error
	// Emit outputs the result. Calls are serialized, in the order in which the chunks were read.
	Emit() error
}

// maxWorkers limits the memory in flight. Read and Emit are serial, so more workers gain little.
const maxWorkers = 4

// RunStream runs jobs until Read returns io.EOF, and returns the first error in stream order.
// No job is in use after it returns.
//
// One worker runs all three steps of a job, so the data stays in that core's cache. If earlier jobs
// have not been emitted yet, the worker queues its job for the emitting worker and starts another.
func RunStream(ctx context.Context, threads int, newJob func() Job) error {
	workerCount := min(ResolveThreads(threads), maxWorkers)
	s := &stream{ctx: ctx, newJob: newJob, workerCount: workerCount, finished: make([]jobResult, workerCount+2)}
	s.jobAvailable.L = &s.mu
	s.shouldSpin = ctx.Value(sharedCoresKey{}) == nil
	s.runWorker()
	s.extraWorkers.Wait()
	return s.err
}

type jobResult struct {
	job Job
	err error
}

type stream struct {
	ctx          context.Context
	newJob       func() Job
	extraWorkers sync.WaitGroup

	shouldSpin  bool
	readMu      sync.Mutex // serializes Job.Read, and guards readCount and inputDone
	workerCount int        // the maximum number of workers
	readCount   int
	inputDone   bool // a Read failed or returned io.EOF

	mu           sync.Mutex
	jobAvailable sync.Cond // signalled when a job is freed or the stream ends
	freeJobs     []Job
	jobCount     int
	finished     []jobResult // ring buffer of jobs waiting to emit, indexed by sequence number
	emitCount    int
	emitting     bool
	ended        bool
	err          error
}

func (s *stream) runWorker() {
	for job := s.acquireJob(); job != nil; job = s.acquireJob() {
		sequence, err := s.readJob(job)
		if sequence < 0 {
			return
		}
		if err == nil {
			if err = job.Work(); err == io.EOF {
				err = io.ErrUnexpectedEOF // only Read may end the stream
			}
		}
		s.finishJob(sequence, jobResult{job, err})
	}
}

func (s *stream) acquireJob() Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.ended && len(s.freeJobs) == 0 && s.jobCount == len(s.finished) {
		s.jobAvailable.Wait()
	}
	if s.ended {
		return nil
	}
	if last := len(s.freeJobs) - 1; last >= 0 {
		job := s.freeJobs[last]
		s.freeJobs = s.freeJobs[:last]
		return job
	}
	s.jobCount++
	return s.newJob()
}

type sharedCoresKey struct{}

// WithSharedCores marks ctx as sharing the CPU with other pipeline stages, which disables spinning.
// By default a worker spins while another reads, because waking a thread takes about as long as reading
// a block, which left a filter's second core idle.
func WithSharedCores(ctx context.Context) context.Context {
	return context.WithValue(ctx, sharedCoresKey{}, true)
}

// maxSpinTime is slightly longer than reading one block from the page cache.
const maxSpinTime = 100 * time.Microsecond

func (s *stream) acquireReadLock() {
	if s.shouldSpin {
		for start := time.Now(); time.Since(start) < maxSpinTime; {
			if s.readMu.TryLock() {
				return
			}
		}
	}
	s.readMu.Lock()
}

// readJob calls job.Read and returns the job's sequence number, or -1 if the input has already ended.
func (s *stream) readJob(job Job) (sequence int, err error) {
	s.acquireReadLock()
	defer s.readMu.Unlock()
	if s.inputDone {
		return -1, nil
	}
	if err = context.Cause(s.ctx); err == nil {
		err = job.Read()
	}
	s.inputDone = err != nil
	// Each read after the first starts one more worker, so a small input starts none.
	s.readCount++
	if s.readCount > 1 && s.readCount <= s.workerCount && !s.inputDone {
		s.extraWorkers.Go(s.runWorker)
	}
	return s.readCount - 1, err
}

// finishJob queues r, and emits the consecutive finished jobs unless another worker is already emitting.
func (s *stream) finishJob(sequence int, r jobResult) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.finished[sequence%len(s.finished)] = r
	for !s.emitting && !s.ended {
		next := &s.finished[s.emitCount%len(s.finished)]
		job, err := next.job, next.err
		if job == nil {
			return
		}
		*next = jobResult{}
		switch err {
		case nil:
			s.emitting = true
			err = s.emitUnlocked(job)
			s.emitting = false
		case io.EOF:
			s.stop(nil)
			return
		}
		if err != nil {
			s.stop(err)
			return
		}
		s.emitCount++
		s.freeJobs = append(s.freeJobs, job)
		s.jobAvailable.Signal()
	}
}

// emitUnlocked releases s.mu during job.Emit. It relocks even after a panic, because finishJob defers an unlock.
func (s *stream) emitUnlocked(job Job) error {
	s.mu.Unlock()
	defer s.mu.Lock()
	return job.Emit()
}

func (s *stream) stop(err error) {
	s.ended, s.err = true, err
	s.jobAvailable.Broadcast()
}
