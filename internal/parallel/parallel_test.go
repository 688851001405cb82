package parallel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }

func TestForEachCallsEveryIndexOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		workerCount, n := rapid.IntRange(1, 9).Draw(t, "workers"), rapid.IntRange(0, 200).Draw(t, "n")
		done := make([][]int, workerCount)
		ForEach(workerCount, n, func(worker, i int) { done[worker] = append(done[worker], i) })
		if indexes := slices.Sorted(slices.Values(slices.Concat(done...))); !slices.Equal(indexes, makeRange(n)) {
			t.Fatalf("called %v", indexes)
		}
	})
}

func makeRange(n int) (indexes []int) {
	for i := range n {
		indexes = append(indexes, i)
	}
	return indexes
}

const (
	readStep = iota
	workStep
	emitStep
)

// A fakeStream is a stream of numbered chunks. Only RunStream's locks guard nextChunk and emitted, so the
// race detector reports concurrent calls to Read or to Emit.
type fakeStream struct {
	chunkCount  int
	onStep      func(step, chunk int) error
	nextChunk   int
	emitted     []int
	jobCount    int
	activeSteps atomic.Int32
}

func (s *fakeStream) run(ctx context.Context, threads int) error {
	return RunStream(ctx, threads, func() Job {
		s.jobCount++
		return &fakeJob{fakeStream: s}
	})
}

type fakeJob struct {
	*fakeStream
	chunk int
}

func (j *fakeJob) runStep(step int) error {
	j.activeSteps.Add(1)
	defer j.activeSteps.Add(-1)
	return j.onStep(step, j.chunk)
}

func (j *fakeJob) Read() error {
	j.chunk = j.nextChunk
	if j.chunk == j.chunkCount {
		return io.EOF
	}
	j.nextChunk++
	return j.runStep(readStep)
}

func (j *fakeJob) Work() error { return j.runStep(workStep) }

func (j *fakeJob) Emit() error {
	err := j.runStep(emitStep)
	if err == nil {
		j.emitted = append(j.emitted, j.chunk)
	}
	return err
}

func TestStreamEmitsInOrderUpToTheFirstError(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		yields := rapid.SliceOfN(rapid.IntRange(0, 20), 0, 100).Draw(t, "yields")
		failing := rapid.MapOfN(rapid.IntRange(0, 100), rapid.IntRange(readStep, emitStep), 0, 4).Draw(t, "failing steps")
		s := &fakeStream{chunkCount: len(yields), onStep: func(step, chunk int) error {
			for range yields[(chunk+step)%len(yields)] {
				runtime.Gosched()
			}
			if failingStep, fails := failing[chunk]; fails && failingStep == step {
				return fmt.Errorf("chunk %d", chunk)
			}
			return nil
		}}
		expectedCount, expected := s.chunkCount, error(nil)
		for chunk := range failing {
			if chunk < expectedCount {
				expectedCount, expected = chunk, fmt.Errorf("chunk %d", chunk)
			}
		}
		err := s.run(context.Background(), rapid.IntRange(0, 6).Draw(t, "threads"))
		if fmt.Sprint(err) != fmt.Sprint(expected) || !slices.Equal(s.emitted, makeRange(expectedCount)) {
			t.Fatalf("emitted %v and returned %v, expected %d chunks and %v", s.emitted, err, expectedCount, expected)
		}
		if s.activeSteps.Load() != 0 || s.jobCount > 2*maxWorkers {
			t.Fatalf("created %d jobs, and %d are still in use", s.jobCount, s.activeSteps.Load())
		}
	})
}

func TestStreamReturnsFirstErrorInStreamOrder(t *testing.T) {
	early, laterFailed := errors.New("early"), make(chan struct{})
	s := &fakeStream{chunkCount: 9, onStep: func(step, chunk int) error {
		switch {
		case step == workStep && chunk == 1:
			<-laterFailed
			return early
		case step == workStep && chunk == 2:
			close(laterFailed)
			return errors.New("late")
		}
		return nil
	}}
	if err := s.run(t.Context(), 2); err != early {
		t.Errorf("got %v", err)
	}
}

func TestOnlyReadEndsAStreamWithEOF(t *testing.T) {
	for _, failing := range []int{workStep, emitStep} {
		s := &fakeStream{chunkCount: 9, onStep: func(step, chunk int) error {
			if step == failing && chunk == 3 {
				return io.EOF
			}
			return nil
		}}
		if err := s.run(t.Context(), 2); err == nil {
			t.Errorf("step %d truncated the stream to %v without an error", failing, s.emitted)
		}
	}
}

func TestStreamStopsReadingOnceCancelled(t *testing.T) {
	cause := errors.New("interrupted")
	for threads := 1; threads <= maxWorkers; threads++ {
		ctx, cancel := context.WithCancelCause(t.Context())
		s := &fakeStream{chunkCount: -1, onStep: func(step, chunk int) error {
			if step == readStep && chunk == 20 {
				cancel(cause)
			}
			return nil
		}}
		if err := s.run(ctx, threads); err != cause || s.nextChunk != 21 {
			t.Errorf("%d threads read %d chunks and returned %v", threads, s.nextChunk, err)
		}
		cancel(nil)
	}
}

func TestPanicInAnyStepPropagates(t *testing.T) {
	for _, failing := range []int{readStep, workStep, emitStep} {
		t.Run(fmt.Sprint(failing), func(t *testing.T) {
			s := &fakeStream{chunkCount: 9, onStep: func(step, chunk int) error {
				if step == failing && chunk == 3 {
					panic("broken")
				}
				return nil
			}}
			defer func() {
				if actual := recover(); actual != "broken" {
					t.Errorf("got %v", actual)
				}
			}()
			_ = s.run(t.Context(), 1)
		})
	}
}
