package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/ffkit/ffkit/writer"
)

// failureMarkerTimeout limits the wait to write the failure marker to a pipe, whose reader may never read
// again. The pipe's metadata reports the failure in any case.
const failureMarkerTimeout = 500 * time.Millisecond

// scriptStopTimeout limits the wait for scripts that have already been killed.
const scriptStopTimeout = 5 * time.Second

// watchSignals cleans up on a terminating signal and then re-raises it, so that the shell sees the cause.
func (s *Session) watchSignals(cancel context.CancelFunc) {
	signals := make(chan os.Signal, 4)
	s.pendingSignal = make(chan os.Signal, 1)
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE} {
		// A signal that nohup or a background shell ignores stays ignored. SIGPIPE is caught only so that
		// the write returns an error and the targets are cleaned up.
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
			if sig != syscall.SIGPIPE {
				signal.Notify(s.pendingSignal, sig)
			}
		}
	}
	go func() {
		sig := <-signals
		for sig == syscall.SIGPIPE {
			sig = <-signals
		}
		cancel()
		signal.Reset(sig) // a second signal terminates the process immediately
		done := make(chan struct{})
		go func() {
			// A publication that has completed its appends finishes first.
			s.Targets.Interrupt()
			s.cleanUp(func() { time.AfterFunc(failureMarkerTimeout, func() { done <- struct{}{} }) })
			done <- struct{}{}
		}()
		<-done
		number := sig.(syscall.Signal)
		_ = syscall.Kill(os.Getpid(), number)
		time.Sleep(time.Second)
		os.Exit(128 + int(number))
	}()
}

// waitForPendingSignal returns once any signal that has arrived has canceled the context. A signal sent to
// a whole pipeline also terminates the previous stage, which can look like the end of the input.
func (s *Session) waitForPendingSignal() {
	// Stop waits until signals in flight have been delivered to the channel.
	signal.Stop(s.pendingSignal)
	if len(s.pendingSignal) > 0 {
		<-s.Context.Done()
	}
}

// isClosedPipe reports whether err means that the output's reader has exited, which is not a failure.
func isClosedPipe(err error) bool { return errors.Is(err, writer.ErrClosedPipe) }

// DelayExit makes a terminating signal wait, after it cancels the context, until done is called.
func (s *Session) DelayExit() (done func()) {
	finished := make(chan struct{})
	s.SetStopFunc(func() { <-finished })
	return func() { close(finished) }
}
