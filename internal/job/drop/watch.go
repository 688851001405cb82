package drop

import (
	"context"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// retryInterval is how long Watch waits before it retries a failed file, or repeats the warning for a failed pass.
	retryInterval = time.Minute
	// minPassInterval limits the rate of passes, since a file that is being written causes an event for each write.
	minPassInterval = 50 * time.Millisecond
	// openFilePollInterval is how often a file that is open for writing is checked, since closing it triggers no pass.
	openFilePollInterval = time.Second
)

// Watch runs passes until ctx is done: on a file system event, when a file has settled, and every
// pollInterval, since there are no events for a server or for other hosts' writes to NFS.
// Only an error in the first pass is returned; later ones go to Warn.
func (d *Drop) Watch(ctx context.Context, pollInterval time.Duration) error {
	d.isWatching = true
	var changes <-chan struct{}
	if d.hasChangeEvents {
		defer d.writers.watchEvents(d.Dir)()
		changes = d.watchChanges(ctx)
	}
	defer d.jobs.Wait()
	var lastWarningTime time.Time
	for first := true; ctx.Err() == nil; first = false {
		startTime := time.Now()
		unsettled, err := d.runPass(ctx, first)
		if err != nil && first {
			return err
		} else if err != nil && ctx.Err() == nil && time.Since(lastWarningTime) > retryInterval {
			lastWarningTime = time.Now()
			d.Warn(err)
		}
		wait := pollInterval
		for _, pending := range unsettled {
			wait = min(wait, time.Until(pending.readyTime))
		}
		minIntervalElapsed := time.After(minPassInterval + min(time.Since(startTime), time.Second))
		select {
		case <-changes:
		case <-d.jobFinished:
		case <-time.After(wait):
		case <-ctx.Done():
		}
		select {
		case <-minIntervalElapsed:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// watchChanges returns a channel that is signalled when a selected file changes, or nil if events are unavailable.
func (d *Drop) watchChanges(ctx context.Context) <-chan struct{} {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil
	}
	changed := make(chan struct{}, 1)
	_ = watcher.Add(d.Dir) // after an error, polling still finds the changes
	go func() {
		defer watcher.Close() //nolint:errcheck // it is only read
		for {
			select {
			case event := <-watcher.Events:
				if d.matchesName(filepath.Base(event.Name)) {
					sendSignal(changed)
				}
			case <-watcher.Errors: //nolint:errcheck // every error is handled alike
				sendSignal(changed) // events were lost
			case <-ctx.Done():
				return
			}
		}
	}()
	return changed
}

// sendSignal sends on c unless a signal is already pending.
func sendSignal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
