package flow

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ffkit/ffkit/internal/lazyregexp"
)

// openLog opens the run's log for appending, so a recovery continues it, and deletes the oldest logs.
func (r *run) openLog() (file *os.File, err error) {
	dir, stem := filepath.Join(r.stateDir, "logs"), r.getTitle()
	if r.options.LogDir != "" {
		dir, _ = filepath.Abs(r.options.LogDir)
		if r.file == "" {
			stem = filepath.Base(r.stateDir) // all scripts share one title, and must not prune each other's logs
		}
	}
	r.logPath = filepath.Join(dir, stem+"-"+r.record.ID+".jsonl")
	if err = os.MkdirAll(dir, 0o770); err == nil {
		file, err = os.OpenFile(r.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write the log: %w", err)
	}
	r.log = slog.New(slog.NewJSONHandler(file, nil)).With(slog.String("run", r.record.ID))
	r.log.LogAttrs(context.Background(), slog.LevelInfo, "run", slog.String("workflow", r.getTitle()), slog.String("status", string(statusRunning)), slog.Bool("recovery", r.isRecovery))
	r.pruneLogs(dir, stem)
	return file, nil
}

var logSuffixPattern = lazyregexp.New(`^-\d{8}T\d{6}\.\d{3}Z-\w{8}\.jsonl$`)

func (r *run) pruneLogs(dir, stem string) {
	entries, _ := os.ReadDir(dir)
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool {
		suffix, hasPrefix := strings.CutPrefix(e.Name(), stem)
		return !hasPrefix || !logSuffixPattern().MatchString(suffix) || e.Name() == filepath.Base(r.logPath)
	})
	for _, expired := range entries[:max(len(entries)+1-r.maxLogCount, 0)] {
		_ = os.Remove(filepath.Join(dir, expired.Name())) // the next run tries again
	}
}

func getLogLevel(s status) slog.Level {
	switch s {
	case statusRunning, statusSucceeded, statusSkipped:
		return slog.LevelInfo
	case statusFailed, statusAborted:
		return slog.LevelError
	}
	return slog.LevelWarn
}

func buildCountAttrs(o outcome) []slog.Attr {
	return []slog.Attr{slog.Int64("read", o.Read), slog.Int64("written", o.Written), slog.Int64("rejected", o.Rejected), slog.Float64("seconds", o.Seconds())}
}

// logTask logs a task's stages, and then the task. It logs no script text, parameter or variable.
func (r *run) logTask(t *task, o outcome) {
	ctx, name := context.Background(), slog.String("task", t.path)
	for _, s := range o.Stages {
		r.log.LogAttrs(ctx, slog.LevelInfo, "stage", name, slog.String("command", s.Command), slog.Bool("failed", s.Failed),
			slog.Int64("read", s.Read), slog.Int64("written", s.Written), slog.Int64("rejected", s.Rejected),
			slog.Float64("seconds", s.Seconds), slog.Int64("peak_memory_bytes", s.PeakMemory), slog.Int64("spilled_bytes", s.Spilled))
	}
	attrs := []slog.Attr{name, slog.String("type", string(t.kind)), slog.String("status", string(o.Status))}
	if o.Attempts > 0 {
		attrs = append(attrs, slog.Int("attempt", o.Attempts))
	}
	if !o.Ended.IsZero() {
		attrs = append(attrs, buildCountAttrs(o)...)
	}
	for _, text := range [][2]string{{"note", o.Note}, {"stderr", o.StderrTail}, {"result", o.Result}} {
		if text[1] != "" {
			attrs = append(attrs, slog.String(text[0], text[1]))
		}
	}
	r.log.LogAttrs(ctx, getLogLevel(o.Status), "task", attrs...)
}

func (r *run) logRunEnd(record runRecord, total outcome) {
	total.Started, total.Ended = record.Started, record.Ended
	r.log.LogAttrs(context.Background(), getLogLevel(record.Status), "run",
		append([]slog.Attr{slog.String("workflow", r.getTitle()), slog.String("status", string(record.Status))}, buildCountAttrs(total)...)...)
}
