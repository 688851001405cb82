package cli

import (
	"path/filepath"
	"strings"

	"github.com/ffkit/ffkit/ftp"
	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/record"
)

// HasPlaceholder reports whether the target pattern has {} in its path and nowhere else, since a value
// from the data must never select the server.
func HasPlaceholder(pattern string) bool {
	if ftp.IsURL(pattern) {
		if server, err := ftp.Server(pattern); err != nil || strings.Contains(server, "{}") {
			return false
		}
	}
	return strings.Contains(pattern, "{}")
}

// A TargetList is an output that lists targets, in the file list format that ffsrc reads.
type TargetList struct {
	sink    record.Sink
	pattern string // the target pattern, relative to the list
	line    record.Block
}

// OpenTargetList opens the output as a list of the targets that pattern names.
func (s *Session) OpenTargetList(pattern string) (*TargetList, error) {
	entry, err := formatListEntry(s.flags.output, pattern)
	if err != nil {
		return nil, err
	}
	if strings.ContainsAny(entry, "\r\n") || strings.TrimRight(entry, " \t") != entry {
		return nil, NewUsageError("a list cannot contain a name with a line ending or a trailing space", "")
	}
	if strings.HasPrefix(entry, "#") || strings.TrimLeft(entry, " \t") != entry {
		entry = "./" + entry
	}
	w, err := s.OpenOutput()
	if err != nil {
		return nil, err
	}
	w.DisableCounting()
	return &TargetList{sink: w, pattern: entry}, w.Begin(record.NewHeaderless(record.Layout{}, 1))
}

// formatListEntry returns target as an entry of list: without a password, and relative to the list if
// possible, so that both can be moved together.
func formatListEntry(list, target string) (string, error) {
	if ftp.IsURL(list) {
		listServer, _ := ftp.Server(list)
		if server, err := ftp.Server(target); err != nil || server != listServer {
			return "", NewUsageError("a remote list can name only files on its own server", "put --output and --to on one server")
		}
		if rest, ok := strings.CutPrefix(target, list[:strings.LastIndexByte(list, '/')+1]); ok {
			return rest, nil
		}
	}
	if ftp.IsURL(target) {
		return ftp.Redact(target), nil
	}
	if list == "" || list == "-" || strings.HasPrefix(list, "/dev/") && !strings.HasPrefix(list, "/dev/shm/") || filepath.IsAbs(target) {
		return target, nil
	}
	// The reader resolves entries against the directory in the list's name, even if the list is a symbolic link.
	dir, _ := filepath.Split(list)
	from, err := fileutil.ResolvePath(dir + "{}")
	if err != nil {
		return "", err
	}
	to, err := fileutil.ResolvePath(target)
	if err != nil {
		return "", err
	}
	return filepath.Rel(filepath.Dir(from), to)
}

// Add appends the target whose {} is replaced by text.
func (l *TargetList) Add(text string) error {
	l.line.Reset()
	l.line.Append([]byte(strings.ReplaceAll(l.pattern, "{}", text) + "\n"))
	return l.sink.Write(&l.line)
}
