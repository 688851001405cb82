package ftp

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	jftp "github.com/jlaffaye/ftp"

	"github.com/ffkit/ffkit/internal/lazyregexp"
)

func (s *ftpServer) stat(ctx context.Context, name string) (info fileInfo, err error) {
	found := false
	err = s.withConnection(ctx, func(c *ftpConn) (err error) {
		info, found, err = c.stat(name)
		return err
	})
	if err == nil && !found {
		err = fs.ErrNotExist
	}
	return info, err
}

// stat prefers SIZE and MDTM, because listings have no standard format.
func (c *ftpConn) stat(name string) (info fileInfo, found bool, err error) {
	info, found, err = c.statWithoutTime(name)
	if err != nil || !found || info.IsDir() {
		return info, found, err
	}
	info.modTime, err = c.GetTime(name)
	if isDisconnected(err) {
		return info, false, err
	}
	if err == nil || !info.listedModTime.IsZero() {
		return info, true, nil
	}
	entry, err := c.findEntry(name, true)
	if entry != nil {
		info.listedModTime = entry.Time
	}
	return info, true, err
}

// statWithoutTime returns the type and size of name. A refusal of SIZE does not prove that the
// file is missing: vsftpd sends the same 550 for a command in cmds_denied.
func (c *ftpConn) statWithoutTime(name string) (info fileInfo, found bool, err error) {
	info = fileInfo{name: path.Base(name), size: unknownSize}
	size, err := c.FileSize(name)
	if err == nil {
		c.supportsSize, info.size = true, size
		return info, true, nil
	}
	if !isPermanentReply(err) {
		return info, false, err
	}
	mayBeMissing := getReplyCode(err) == jftp.StatusFileUnavailable
	isDirectory, err := c.isDirectory(name)
	if isDirectory || err != nil {
		info.mode = fs.ModeDir
		return info, isDirectory, err
	}
	entry, err := c.findEntry(name, false)
	if err != nil {
		return info, false, err
	}
	if mayBeMissing && c.supportsSize && (entry == nil || entry.Type == jftp.EntryTypeLink) {
		return info, false, nil
	}
	if entry == nil {
		// LIST may be denied too, ignore its argument, or have a format that the library cannot parse.
		names, _, err := c.listDirectoryNames(path.Dir(name), strings.HasPrefix(info.name, "."))
		if mayBeMissing && (isRejection(err) || errors.Is(err, errTruncatedListing)) {
			err = nil // an upload-only directory may deny every listing
		}
		if err != nil || !slices.Contains(names, info.name) {
			return info, false, err
		}
		entry, err = c.findEntry(name, true)
		if err != nil {
			return info, false, err
		}
	}
	switch {
	case entry == nil || entry.Type == jftp.EntryTypeLink: // the listed size of a link is not the file's
	case entry.Type == jftp.EntryTypeFolder:
		info.mode = fs.ModeDir
	default:
		info.size, info.listedModTime = int64(entry.Size), entry.Time
	}
	return info, true, nil
}

func (c *ftpConn) isDirectory(name string) (bool, error) {
	return c.runInDirectory(name, func() error { return nil })
}

// A listEntry is a parsed line of LIST.
type listEntry struct {
	*jftp.Entry
	access *fileAccess // nil unless the line has the format of ls -l
}

var (
	// literalName matches the names that no server parses as a pattern, an option or several arguments.
	literalName = lazyregexp.New(`^[\pL\pN_.][\pL\pN_.,=+@-]*$`)
	// unixListLine captures the permissions, the group and the name of a regular file.
	unixListLine = lazyregexp.New(`(?m)^-([-rwxsStT]{9})\S* +\d+ +\S+ +(?:(\S.*?) +)??\d+ +\pL\S* +\d+ +[\d:]+ ([^\r\n]*)`)
)

// findEntry returns the LIST entry of name, or nil if the server gives none. It lists only that name, so
// that the cost is independent of the directory's size, unless that fails for a file that isKnownToExist.
func (c *ftpConn) findEntry(name string, isKnownToExist bool) (entry *listEntry, err error) {
	base := path.Base(name)
	search := func(entries []listEntry, err error) error {
		index := slices.IndexFunc(entries, func(e listEntry) bool { return e.Name == base })
		if index >= 0 {
			entry = &entries[index]
		}
		return err
	}
	_, err = c.runInDirectory(path.Dir(name), func() error {
		if literalName().MatchString(base) {
			err := search(c.listEntries(base))
			if entry != nil || !isKnownToExist || err != nil && !isRejection(err) {
				return err
			}
		}
		return search(c.listDirectory(strings.HasPrefix(base, ".")))
	})
	if isRejection(err) {
		return nil, nil
	}
	return entry, err
}

// listDirectory runs LIST on the working directory.
func (c *ftpConn) listDirectory(includeHidden bool) ([]listEntry, error) {
	if includeHidden {
		entries, err := c.listEntries("-a")
		if len(entries) > 0 || err != nil && !isRejection(err) {
			return entries, err
		}
	}
	return c.listEntries("")
}

// listEntries runs LIST with argument, and adds the permissions that the library's parser discards.
func (c *ftpConn) listEntries(argument string) ([]listEntry, error) {
	var text strings.Builder
	c.listingCopy = &text
	parsed, err := c.List(argument)
	c.listingCopy = nil
	accessByName := map[string]*fileAccess{}
	for _, fields := range unixListLine().FindAllStringSubmatch(text.String(), -1) {
		accessByName[fields[3]] = &fileAccess{mode: parsePermissions(fields[1]), group: fields[2]}
	}
	entries := make([]listEntry, len(parsed))
	for i, entry := range parsed {
		entries[i] = listEntry{entry, accessByName[entry.Name]}
	}
	return entries, acceptCompletion(err)
}

// parsePermissions parses the nine characters of rwxr-x---.
func parsePermissions(text string) (mode fs.FileMode) {
	for _, flag := range text {
		mode <<= 1
		if !strings.ContainsRune("-ST", flag) {
			mode |= 1
		}
	}
	return mode
}
