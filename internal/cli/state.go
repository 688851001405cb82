package cli

import (
	"fmt"

	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/writer"
)

// PersistentState is data that a command stores between runs.
type PersistentState interface {
	Commit() error
	Close()
}

// RegisterState makes the session commit state after the targets are published, and always close it.
func (s *Session) RegisterState(state PersistentState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = state
}

// closeState closes the registered state, if any, without committing it. s.mu must be held.
func (s *Session) closeState() {
	if s.state != nil {
		s.state.Close()
		s.state = nil
	}
}

// DeclareStateFile records name, the value of flag, as a file that the command writes. It returns a usage
// error if that file is also the output or the rejects target.
func (s *Session) DeclareStateFile(flag, name string) error {
	s.ownTargets.add(name)
	location, err := fileutil.ResolvePath(name)
	for _, target := range []string{s.flags.output, s.flags.rejects} {
		if other, _ := fileutil.ResolvePath(target); err == nil && target != "" && other == location {
			return NewUsageError(fmt.Sprintf("--%s and a target are the same file: %s", flag, target), "give each its own name")
		}
	}
	return s.dropScript.registerTarget(writer.TargetFile{Name: name, Location: location, IsAppend: true})
}
