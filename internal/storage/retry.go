package storage

import (
	"context"
	"fmt"
	"time"
)

const firstRetryDelay = 100 * time.Millisecond

// A RetryPolicy says which failures of a backend are retried, and for how long.
type RetryPolicy struct {
	MaxRetries  int
	Timeout     time.Duration // from the first failure
	IsTransient func(error) bool
}

// Retry calls attempt until it succeeds or its failure is final.
func (p RetryPolicy) Retry(ctx context.Context, attempt func() error) error {
	var backoff Backoff
	for ctx.Err() == nil {
		err := attempt()
		if err == nil {
			return nil
		}
		if err := backoff.Wait(ctx, p, err); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// A Backoff spaces the attempts that follow one failure. Each delay is four times the last.
type Backoff struct {
	attemptCount int
	deadline     time.Time
}

// Wait returns nil when it is time to retry after err, or else the final error.
func (b *Backoff) Wait(ctx context.Context, policy RetryPolicy, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !policy.IsTransient(err) {
		return err
	}
	if b.attemptCount == 0 {
		b.deadline = time.Now().Add(policy.Timeout)
	}
	delay := firstRetryDelay << min(2*b.attemptCount, 7)
	b.attemptCount++
	if b.attemptCount > policy.MaxRetries || delay > time.Until(b.deadline) {
		if b.attemptCount > 1 {
			return fmt.Errorf("%w (tried %d times)", err, b.attemptCount)
		}
		return err
	}
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
