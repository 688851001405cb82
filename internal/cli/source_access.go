package cli

import (
	"fmt"

	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/reader"
)

// SourceAccess returns the limit that the inputs put on the permissions of side files. It narrows as inputs are opened.
func (s *Session) SourceAccess() *fileutil.AccessLimit {
	s.limitsAccess = true
	return &s.sourceAccess
}

// RestrictSideFile makes a successful run apply SourceAccess to path, even if it does not rewrite that file.
func (s *Session) RestrictSideFile(path string) *fileutil.AccessLimit {
	s.sideFiles = append(s.sideFiles, path)
	return s.SourceAccess()
}

func (s *Session) restrictSideFiles() error {
	for _, path := range s.sideFiles {
		if err := s.sourceAccess.Restrict(path); err != nil {
			return fmt.Errorf("%s: %w", path, fileutil.GetCause(err))
		}
	}
	return nil
}

// addSourceAccess narrows SourceAccess by the inputs of r, if the run has a side file.
func (s *Session) addSourceAccess(r *reader.Reader) {
	if !s.limitsAccess {
		return
	}
	for path := range r.InputPaths() {
		if s.IsURL(path) {
			s.sourceAccess.AddUnknownSource()
		} else if dir, isDropped := s.dropScript.findOriginalDirectory(getLocalPath(path)); isDropped {
			s.sourceAccess.AddCopiedSource(getLocalPath(path), dir)
		} else {
			s.sourceAccess.AddSource(getLocalPath(path))
		}
	}
}

// getLocalPath returns a path at which the local input can be examined.
func getLocalPath(input string) string {
	if input == "-" {
		return "/dev/stdin"
	}
	return input
}
