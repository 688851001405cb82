package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ffkit/ffkit/internal/appendfile"
	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/internal/job/drop/outputs"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/writer"
)

// dropScript is the context of a command that runs in a script of ffdrop. It is nil for other commands.
type dropScript struct {
	fileName  string // the name of the dropped file in the drop directory
	directory string // the drop directory, in the form of [writer.TargetFile].Location, with a final slash
	outputs   *outputs.Log

	replacedTargets map[string]string   // paths or URLs of the targets in directory, by file name
	rejectsAttempt  *appendfile.Attempt // nil unless the rejects are appended once per batch
}

// loadDropScript reads the context from the variables that ffdrop sets.
func loadDropScript() *dropScript {
	logPath := os.Getenv("FF_DROP_OUTPUTS")
	if logPath == "" {
		return nil
	}
	return &dropScript{
		fileName:  os.Getenv("FF_NAME"),
		directory: os.Getenv("FF_DROP_DIRECTORY"),
		outputs:   outputs.NewLog(logPath),

		replacedTargets: map[string]string{},
	}
}

// attachDropScript makes the session report its outputs to the ffdrop that started it, if any.
func (s *Session) attachDropScript() {
	s.dropScript = loadDropScript()
	if s.dropScript != nil {
		s.Targets.ObserveTargets(s.dropScript.registerTarget)
	}
}

// loadDroppedFileAlias maps the script's local copy of the dropped file to its path or URL in the drop directory.
func loadDroppedFileAlias() reader.Alias {
	path := os.Getenv("FF_FILE")
	if path == "" {
		return reader.Alias{}
	}
	file, _ := os.Stat(path) // the script may have removed it
	return reader.Alias{File: file, Name: cmp.Or(os.Getenv("FF_DROP_SOURCE"), path)}
}

// findOriginalDirectory reports whether path is the dropped file, which ffdrop keeps in a private directory,
// and returns the drop directory if that is local.
func (d *dropScript) findOriginalDirectory(path string) (dir string, isDropped bool) {
	if d == nil {
		return "", false
	}
	info, err := os.Stat(path)
	return choose(strings.HasPrefix(d.directory, "/"), d.directory, ""), err == nil && os.SameFile(info, loadDroppedFileAlias().File)
}

// registerTarget records target if it is in the drop directory. It fails if target accumulates data
// across runs and is also the dropped file; ffdrop then leaves that file in place.
func (d *dropScript) registerTarget(target writer.TargetFile) error {
	if d == nil {
		return nil
	}
	name, hasPrefix := strings.CutPrefix(target.Location, d.directory)
	if !hasPrefix || strings.Contains(name, "/") {
		return nil
	}
	if !target.IsAppend {
		d.replacedTargets[name] = target.Name
		return nil
	}
	err := d.outputs.AddPersistent(name)
	if err == nil && name == d.fileName {
		return &record.Error{File: target.Name, Cause: "is an output of this script, so ffdrop does not process it"}
	}
	return err
}

// publishTargets publishes the session's targets, and records those in the drop directory as outputs.
func (s *Session) publishTargets() error {
	d := s.dropScript
	if d == nil {
		return s.Targets.Commit()
	}
	// Standard output may be redirected to a file in the drop directory.
	stdoutPath, _ := os.Readlink("/proc/self/fd/1")
	if err := d.registerTarget(writer.TargetFile{Name: stdoutPath, Location: stdoutPath}); err != nil {
		return err
	}
	if len(d.replacedTargets) == 0 {
		return s.Targets.Commit()
	}
	return d.outputs.RecordPublication(slices.Sorted(maps.Keys(d.replacedTargets)), s.Targets.Commit, func(name string) (string, error) {
		return s.getFileVersion(d.replacedTargets[name])
	})
}

func (s *Session) getFileVersion(name string) (string, error) {
	if !s.IsURL(name) {
		info, err := os.Stat(name)
		if err != nil {
			return "", err
		}
		return outputs.FormatVersion(info.Size(), info.ModTime().UnixNano()), nil
	}
	info, err := s.remote.Stat(s.Context, name)
	if err != nil {
		return "", err
	}
	return outputs.FormatVersion(info.Size(), max(info.ModTime().Unix(), 0)*int64(time.Second)), nil
}

// openRejectsTarget opens the target of --rejects. The files of a drop directory share it, so in a
// script of ffdrop it is appended to.
func (s *Session) openRejectsTarget() (*writer.Writer, error) {
	if s.dropScript == nil {
		return s.OpenTarget(s.flags.rejects)
	}
	shownURL, isURL := s.remote.Handles(s.flags.rejects)
	if isURL {
		target := writer.TargetFile{Name: shownURL, Location: s.remote.Canonical(s.flags.rejects), IsAppend: true}
		if err := s.dropScript.registerTarget(target); err != nil {
			return nil, err
		}
		return s.OpenTarget(s.flags.rejects)
	}
	s.dropScript.rejectsAttempt = appendfile.ParseAttempt(os.Environ(), os.Args[1:])
	return s.Targets.CreateAppending(s.flags.rejects, s.dropScript.rejectsAttempt)
}

// writeRejects writes the rejected rows to dst, the result of openRejectsTarget.
func (s *Session) writeRejects(dst *writer.Writer) error {
	d := s.dropScript
	if d == nil {
		return s.rejects.Drain(dst)
	}
	if s.IsURL(s.flags.rejects) {
		return s.mergeRemoteRejects(dst)
	}
	if d.rejectsAttempt != nil {
		// A retry skips identical rejects. Different ones, as from a fixed script, are added and are no error.
		d.rejectsAttempt.Scope += "/rejects/" + s.rejects.GetDigest()
	}
	return s.rejects.Drain(dst)
}

// mergeRemoteRejects rewrites a remote rejects file, which cannot be appended to.
func (s *Session) mergeRemoteRejects(dst *writer.Writer) error {
	url := s.flags.rejects
	if err := s.dropScript.outputs.LockTarget(s.remote.Canonical(url)); err != nil {
		return err
	}
	options := reader.Options{Hints: record.Hints{Delimiter: cmp.Or(detect.GetDelimiterForName(url), ','), Header: record.HasHeader}, MaxRecord: reader.LargestMaxRecord, Remote: &s.remote}
	if writer.HasFormatExtension(url) {
		options.Hints = record.Hints{Lines: true, Header: record.NoHeader}
		options.JSONLinesAsText = true
	}
	_, err := s.remote.Stat(s.Context, url)
	if errors.Is(err, fs.ErrNotExist) {
		return s.rejects.Drain(dst)
	}
	existing, err := reader.Open(s.Context, []string{url}, options)
	if err != nil {
		return err
	}
	defer existing.Close()
	return s.rejects.Merge(existing, dst)
}

// labelPipeRejects adds the dropped file's name to the rejects of a later stage of a pipeline. Their
// line numbers refer to the pipe, so the file column still starts with "standard input".
func (s *Session) labelPipeRejects() {
	if s.dropScript != nil && isPipe(os.Stdin) {
		s.rejects.RenameFile(reader.StandardInputName, reader.StandardInputName+" ("+os.Getenv("FF_DROP_SOURCE")+")")
	}
}
