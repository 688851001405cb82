package ftp

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	jftp "github.com/jlaffaye/ftp"
)

// maxLinkDepth bounds the symbolic links that getAccess follows.
const maxLinkDepth = 8

func (s *ftpServer) store(ctx context.Context, name, target string, src *uploadSource) error {
	err := s.withConnection(ctx, func(c *ftpConn) error { return c.storeFile(ctx, name, target, src) })
	switch getReplyCode(err) {
	case jftp.StatusActionAborted, jftp.Status452, jftp.StatusExceededStorage:
		err = withHint(err, diskFullHint)
	}
	if err != nil {
		return fmt.Errorf("cannot upload: %w", err)
	}
	return nil
}

func (c *ftpConn) storeFile(ctx context.Context, name, target string, src *uploadSource) (err error) {
	var targetAccess *fileAccess
	if name != target {
		targetAccess, err = c.getTargetAccess(target)
		if err != nil {
			return err
		}
	}
	data := readerFunc(func(p []byte) (int, error) { return src.read(ctx, p) })
	if targetAccess != nil && targetAccess.mode&readableByOthers != readableByOthers {
		err = c.sendPrivateFile(name, data, src, *targetAccess)
	} else {
		err = c.sendFile(name, data, src)
	}
	if err == nil && targetAccess != nil {
		err = c.copyAccess(name, *targetAccess)
	}
	if err != nil {
		return err
	}
	info, _, err := c.statWithoutTime(name)
	if err != nil && !isRejection(err) { // an upload-only directory may deny SIZE
		return err
	}
	return src.checkSize(info.size)
}

// sendFile runs STOR, and records in src whether the server created the file.
func (c *ftpConn) sendFile(name string, data io.Reader, src *uploadSource) error {
	err := acceptCompletion(c.Stor(name, readerFunc(func(p []byte) (int, error) {
		c.isUploading = true
		return data.Read(p)
	})))
	src.recordCreation(c.isUploading, err != nil && getReplyCode(err) == 0)
	c.isUploading = false
	return err
}

// sendPrivateFile is sendFile, but restricts the file to the readers of access before it contains data.
func (c *ftpConn) sendPrivateFile(name string, data io.Reader, src *uploadSource, access fileAccess) error {
	if err := c.sendFile(name, strings.NewReader(""), src); err != nil {
		return err
	}
	access.mode |= 0o200 // the second STOR needs write permission
	if err := c.copyAccess(name, access); err != nil {
		return err
	}
	err := c.sendFile(name, data, src)
	if !isPermanentReply(err) || src.sentBytes > 0 {
		return err
	}
	// The server forbids overwriting, so the mode can be set only after the transfer.
	if err := c.Delete(name); err != nil {
		return err
	}
	return c.sendFile(name, data, src)
}

// getTargetAccess is getAccess for a file that may be missing.
func (c *ftpConn) getTargetAccess(target string) (*fileAccess, error) {
	_, err := c.FileSize(target)
	switch {
	case err != nil && !isRejection(err):
		return nil, err
	case c.supportsSize && getReplyCode(err) == jftp.StatusFileUnavailable:
		return nil, nil
	}
	return c.getAccess(target, err == nil)
}

// getAccess follows symbolic links. It returns nil if name is missing, or its listing has no permissions.
func (c *ftpConn) getAccess(name string, isKnownToExist bool) (*fileAccess, error) {
	for range maxLinkDepth {
		entry, err := c.findEntry(name, isKnownToExist)
		switch {
		case err != nil || entry == nil:
			return nil, err
		case entry.Type != jftp.EntryTypeLink:
			return entry.access, nil
		case path.IsAbs(entry.Target):
			name = entry.Target
		default:
			name = path.Join(path.Dir(name), entry.Target)
		}
	}
	return nil, nil
}

// copyAccess gives name the mode of targetAccess. If the server refuses, that is an error only if
// name is more readable than the target.
func (c *ftpConn) copyAccess(name string, targetAccess fileAccess) error {
	current, err := c.getAccess(name, true)
	if err != nil {
		return err
	}
	mode := targetAccess.mode
	if current != nil {
		mode = targetAccess.getModeFor(current.group)
		if mode == current.mode {
			return nil
		}
	}
	const anySuccess = 2
	err = c.sendCommand(fmt.Sprintf("SITE CHMOD %03o %s", mode, name), anySuccess)
	if err == nil {
		current, err = c.getAccess(name, true) // some servers report success and change nothing
	}
	if err != nil && !isRejection(err) {
		return err
	}
	if current == nil {
		return nil
	}
	return targetAccess.checkReplacement(*current)
}

// rename is not cancelled with ctx, which could leave the old file under its backup name.
func (s *ftpServer) rename(ctx context.Context, from, to string) error {
	var result error
	err := s.withConnection(context.WithoutCancel(ctx), func(c *ftpConn) error {
		rename := func(from, to string) error {
			return c.runOperation(c.ctx, func() error { return c.Rename(from, to) })
		}
		err := c.Rename(from, to)
		if !isRejection(err) {
			return err
		}
		old, found, statErr := c.statWithoutTime(to)
		if isDisconnected(statErr) {
			return statErr
		}
		if !found || old.IsDir() {
			return err
		}
		// Not returned: runOperation would reduce the error to the server's reply, without the backup's name.
		result = replaceThroughBackup(from, to, rename, func(name string) error {
			return c.runOperation(c.ctx, func() error { return c.Delete(name) })
		})
		return nil
	})
	if err != nil {
		return err
	}
	return result
}
