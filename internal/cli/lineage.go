package cli

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/ffkit/ffkit/internal/pipemeta"
	"github.com/ffkit/ffkit/internal/storage"
	"github.com/ffkit/ffkit/record"
)

// maxTrackedSources bounds the files and globs that a command remembers for the later stages of its pipeline.
const maxTrackedSources = 1000

// trackSource remembers an input for the later stages. Its path is resolved only if there are any.
func (t *ownTargets) trackSource(source pipemeta.Source) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.sources) < maxTrackedSources {
		t.sources = append(t.sources, source)
	}
}

func (t *ownTargets) AddGlob(pattern string) {
	t.trackSource(pipemeta.Source{Path: pattern, IsGlob: true})
}

// exchangeSources protects this command's targets from what earlier stages have read, as if it had read
// that itself, and passes all the sources on to the next stage.
func (s *Session) exchangeSources() error {
	if s.command.IsRunner {
		return nil
	}
	own := s.ownTargets.sources
	var upstream []pipemeta.Source
	if len(s.Operands) == 0 || slices.Contains(s.Operands, "-") {
		upstream = pipemeta.ReceiveSources(os.Stdin)
	}
	for _, source := range upstream {
		if err := s.checkUpstreamSource(source); err != nil {
			return err
		}
	}
	if !isPipe(os.Stdout) {
		return nil
	}
	workingDirectory, _ := os.Getwd() // without it a relative glob matches no target
	for _, source := range own {
		switch {
		case !source.IsGlob || s.IsURL(source.Path):
			source.Path = resolveLocation(source.Path)
		case !path.IsAbs(source.Path):
			source.Path = storage.QuoteGlob(workingDirectory) + "/" + source.Path
		}
		upstream = append(upstream, source)
	}
	pipemeta.SendSources(os.Stdout, upstream)
	return nil
}

func (s *Session) checkUpstreamSource(source pipemeta.Source) error {
	for _, target := range s.ownTargets.files {
		switch {
		case source.IsGlob && s.matchesGlob(source.Path, target):
			return &record.Error{
				File: target.location, Cause: "is this command's target, and a glob in an earlier stage of the pipeline has read it",
				Hint: "no target was written; choose a target that the glob does not match, or use one command with -o, whose globs exclude it",
			}
		case !source.IsGlob && source.Path == target.location && !s.ownTargets.isAppend:
			info, err := s.getStorage().Stat(s.Context, target.name)
			if err != nil || info.Size() != source.Size || info.ModTime().UnixNano() != source.Modified {
				return newConcurrentChangeError(target.location)
			}
			return s.ownTargets.AddInput(target.name, info)
		}
	}
	return nil
}

// matchesGlob reports whether target exists and is among the matches of pattern.
func (s *Session) matchesGlob(pattern string, target ownTarget) bool {
	if s.IsURL(pattern) {
		if matches, _ := storage.MatchName(pattern, target.location); !matches {
			return false
		}
		_, err := s.getStorage().Stat(s.Context, target.name)
		return err == nil
	}
	if target.info == nil {
		return false
	}
	// Only the target's own name is looked up, so a large directory is not listed again.
	directory, namePattern := path.Split(pattern)
	name := path.Base(target.name)
	matches, _ := storage.MatchName(namePattern, name)
	if !matches || strings.HasPrefix(name, ".") && !strings.HasPrefix(namePattern, ".") {
		return false
	}
	candidates, _ := storage.Glob(s.Context, s.getStorage(), directory+storage.QuoteGlob(name))
	return slices.ContainsFunc(candidates, func(candidate storage.Match) bool {
		info, _ := os.Stat(candidate.Name)
		return os.SameFile(info, target.info)
	})
}
