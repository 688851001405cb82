package writer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/ffkit/ffkit/internal/appendfile"
	"github.com/ffkit/ffkit/internal/atomicfile"
	"github.com/ffkit/ffkit/internal/parallel"
	"github.com/ffkit/ffkit/record"
)

const (
	// remoteConcurrency is the number of remote files that are finished or renamed concurrently, to hide latency.
	remoteConcurrency = 16
	// maxIndividualSyncs is the number of files that are synced individually. For more, one sync of the file
	// system is cheaper, although it also waits for the writes of other processes.
	maxIndividualSyncs = 16
	// maxTrackedPaths bounds the memory of the check for duplicate targets. Names generated from one pattern
	// are distinct anyway.
	maxTrackedPaths = 4096
)

// A Group holds the targets of one run, which are published together. Their number is unlimited if each is
// closed when it is complete. A Group is safe for concurrent use.
type Group struct {
	ctx          context.Context
	options      Options
	markerSuffix string
	observe      func(TargetFile) error // nil unless ObserveTargets was called

	mu          sync.Mutex
	paths       map[string]string // target names by location
	ancestors   map[string]string // target names by each ancestor directory of their location
	openWriters []*Writer
	stages      [stageCount]publishStage
	closedCount int
	recordCount int64 // written by closed writers
	isDiscarded bool

	oldMarkers    []string // removed before any target is published
	staleTargets  []StaleTarget
	rejectedCount atomic.Int64

	remoteFinishes    errgroup.Group
	firstErr          error
	hasChangedTargets atomic.Bool // set once a target is published or removed
}

// Targets are published in stages, so that a file that refers to another appears after it.
const (
	stageClosedEarly  = iota // partitions
	stageOpenAtFinish        // such as a list of the partitions
	stageDoneMarkers
	stageCount
)

type publishStage struct {
	writers []*Writer
	batch   atomicfile.CommitBatch
}

// NewGroup returns an empty group. If markerSuffix is not empty, each file target gets an empty done marker
// with that suffix. workDir holds the list of pending files if it is too large for memory.
func NewGroup(ctx context.Context, options Options, markerSuffix, workDir string) *Group {
	g := &Group{ctx: ctx, options: options, markerSuffix: markerSuffix, paths: map[string]string{}, ancestors: map[string]string{}}
	g.remoteFinishes.SetLimit(remoteConcurrency)
	for i := range g.stages {
		g.stages[i].batch.WorkDir = workDir
	}
	return g
}

// CreateStream adds a stream to the next stage, as [NewStream] returns it.
func (g *Group) CreateStream(out io.Writer) (*Writer, error) {
	return g.addWriter(NewStream(out, g.options), nil)
}

// Create adds a target, as [Create] returns it.
func (g *Group) Create(name string) (*Writer, error) {
	return g.addWriter(Create(g.ctx, name, g.options))
}

// CreatePart adds the target named by pattern with each {} replaced by text. Only pattern selects the
// codecs, which use one thread because there are many parts.
func (g *Group) CreatePart(pattern, text string) (*Writer, error) {
	options := g.options
	options.Threads = 1
	return g.addWriter(createWriter(g.ctx, strings.ReplaceAll(pattern, "{}", text), pattern, options))
}

func (g *Group) addWriter(w *Writer, err error) (*Writer, error) {
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	err = cmp.Or(g.firstErr, g.registerLocation(w))
	if g.isDiscarded {
		err = fs.ErrClosed
	}
	if err != nil {
		w.Discard()
		return nil, err
	}
	w.rejectedCount = &g.rejectedCount
	g.openWriters = append(g.openWriters, w)
	return w, nil
}

func (g *Group) registerLocation(w *Writer) error {
	var location string
	switch {
	case w.pending != nil:
		location = w.pending.Path()
	case w.pendingAppend != nil:
		location = w.pendingAppend.Path()
	case w.stream == nil:
		location = g.options.Remote.Canonical(w.path)
	default:
		location = w.stream.getFileID()
		if location == "" {
			return nil
		}
	}
	if other, isDuplicate := g.paths[location]; isDuplicate {
		return &record.Error{Cause: fmt.Sprintf("two targets are the same file: %s and %s", other, w.name), Hint: "give each its own name", Usage: true}
	}
	nested, isNested := g.ancestors[location]
	for dir := getParentPath(location); dir != "" && !isNested; dir = getParentPath(dir) {
		nested, isNested = g.paths[dir]
	}
	if isNested {
		return &record.Error{Cause: fmt.Sprintf("one target would have to be the directory of another: %s and %s", nested, w.name), Usage: true}
	}
	if len(g.paths) < maxTrackedPaths {
		g.paths[location] = w.name
		for dir := getParentPath(location); dir != ""; dir = getParentPath(dir) {
			g.ancestors[dir] = w.name
		}
	}
	return g.notifyObserver(w, location)
}

func getParentPath(location string) string {
	return location[:max(strings.LastIndexByte(location, '/'), 0)]
}

// Close finishes w, which frees its descriptor and its memory. The error of a remote target may be
// returned by a later call.
func (g *Group) Close(w *Writer) error { return g.closeWriter(w, stageClosedEarly) }

func (g *Group) closeWriter(w *Writer, stage int) error {
	if err := g.finishWriter(w, stage); err != nil || g.markerSuffix == "" || w.stream != nil || w.skipsDoneMarker {
		return err
	}
	options := Options{AllowEmpty: true, Remote: g.options.Remote}
	marker, err := g.addWriter(createWriter(g.ctx, w.path+g.markerSuffix, "", options))
	if err != nil {
		return err
	}
	g.trackOldMarker(marker)
	return g.finishWriter(marker, stageDoneMarkers)
}

func (g *Group) finishWriter(w *Writer, stage int) error {
	s := &g.stages[stage]
	g.mu.Lock()
	g.closedCount++
	isBatched := w.pending != nil && g.closedCount > maxIndividualSyncs && stage != stageOpenAtFinish
	g.mu.Unlock()
	var err error
	switch {
	case isBatched:
		w.pending.DeferSync()
		err = w.finishWrites()
		if err == nil {
			err = w.wrapError(s.batch.Add(w.pending))
		}
	case w.pending == nil && w.stream == nil && w.pendingAppend == nil:
		g.remoteFinishes.Go(func() error { return g.recordError(w.finishWrites()) })
	default:
		err = w.finishWrites()
	}
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.openWriters = slices.DeleteFunc(g.openWriters, func(open *Writer) bool { return open == w })
	g.recordCount += w.Records()
	if !isBatched {
		s.writers = append(s.writers, w)
	}
	return g.firstErr
}

func (g *Group) recordError(err error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.firstErr = cmp.Or(g.firstErr, err)
	return err
}

// Prepare makes the data of every target durable, without publishing any.
func (g *Group) Prepare() error {
	g.mu.Lock()
	open := slices.Clone(g.openWriters)
	g.mu.Unlock()
	for _, w := range open {
		if err := g.closeWriter(w, stageOpenAtFinish); err != nil {
			return err
		}
	}
	err := g.remoteFinishes.Wait()
	for i := range g.stages {
		if err == nil {
			err = g.stages[i].batch.Sync()
		}
	}
	return err
}

// Commit makes the finished targets visible. In each stage remote targets are published first, because
// they are more likely to fail.
func (g *Group) Commit() error {
	removedMarkers, err := g.removeOldMarkers()
	if err == nil {
		err = g.publishStages()
	}
	if err != nil && !g.hasChangedTargets.Load() && !errors.Is(err, atomicfile.ErrUnsynced) {
		g.restoreMarkers(removedMarkers)
	}
	return g.AnnotateError(err)
}

// AnnotateError adds a hint to err if some of the group's targets have already changed.
func (g *Group) AnnotateError(err error) error {
	if err == nil || !g.hasChangedTargets.Load() {
		return err
	}
	if len(g.getPendingAppends()) > 0 {
		return fmt.Errorf("%w\nhint: the records have already been appended; to run the command again by hand appends them twice", err)
	}
	return fmt.Errorf("%w\nhint: some of this run's targets are already new; fix the cause, and run it again", err)
}

func (g *Group) publishWriter(w *Writer) error {
	err := publishWriters(w)
	if err == nil && w.stream == nil {
		g.hasChangedTargets.Store(true)
	}
	return err
}

func (g *Group) publishStages() error {
	// Appends are published first, because they can still fail validation and can be rolled back.
	appends := g.getPendingAppends()
	if err := appendfile.CommitAll(appends...); err != nil {
		return err
	}
	g.hasChangedTargets.Store(len(appends) > 0)
	for i := range g.stages {
		s := &g.stages[i]
		if i == stageDoneMarkers {
			if err := g.removeStaleTargets(); err != nil {
				return err
			}
		}
		var remote errgroup.Group
		remote.SetLimit(remoteConcurrency)
		var files, streams []*Writer
		for _, w := range s.writers {
			switch {
			case w.pendingAppend != nil:
			case w.pending != nil:
				files = append(files, w)
			case w.stream != nil:
				streams = append(streams, w)
			case g.hasNoError():
				remote.Go(func() error { return g.recordError(g.publishWriter(w)) })
			}
		}
		if err := remote.Wait(); err != nil {
			return err
		}
		isPublished, err := s.batch.Commit()
		if isPublished {
			g.hasChangedTargets.Store(true)
		}
		if err != nil {
			return err
		}
		for _, w := range append(files, streams...) {
			if err := g.publishWriter(w); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *Group) getPendingAppends() (all []*appendfile.PendingAppend) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for i := range g.stages {
		for _, w := range g.stages[i].writers {
			if w.pendingAppend != nil {
				all = append(all, w.pendingAppend)
			}
		}
	}
	return all
}

// Interrupt aborts and rolls back a Commit that is appending or waiting for a file lock.
func (g *Group) Interrupt() {
	for _, a := range g.getPendingAppends() {
		a.Abort()
	}
}

func (g *Group) hasNoError() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.firstErr == nil
}

// Abort removes everything that is not published. Streams are last, because writing the failure marker
// to a pipe can block indefinitely. afterFiles, if not nil, is called before them.
func (g *Group) Abort(afterFiles func()) {
	g.mu.Lock()
	g.isDiscarded = true
	all := slices.Clone(g.openWriters)
	for i := range g.stages {
		all = append(all, g.stages[i].writers...)
	}
	g.mu.Unlock()
	for i := range g.stages {
		g.stages[i].batch.Abort()
	}
	parallel.ForEach(remoteConcurrency, len(all), func(_, i int) {
		if all[i].stream == nil {
			all[i].Discard()
		}
	})
	if afterFiles != nil {
		afterFiles()
	}
	for _, w := range all {
		if w.stream != nil {
			w.Discard()
		}
	}
}

// Records returns the number of records written to all targets.
func (g *Group) Records() int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	n := g.recordCount
	for _, w := range g.openWriters {
		n += w.Records()
	}
	return n
}
