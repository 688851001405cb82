package ftp

import (
	"context"
	"io/fs"
	"time"

	"github.com/pkg/sftp"
)

func newFileInfo(f fs.FileInfo) fileInfo {
	info := fileInfo{name: f.Name(), size: f.Size(), mode: f.Mode(), modTime: f.ModTime()}
	if info.modTime.Unix() == 0 {
		info.modTime = time.Time{} // the server omitted it
	}
	return info
}

func (s *sftpServer) stat(ctx context.Context, name string) (fileInfo, error) {
	return callSFTP(ctx, s, func(c *sftpConn) (fileInfo, error) {
		info, err := c.sftpClient.Stat(name)
		if err != nil {
			return fileInfo{}, err
		}
		return newFileInfo(info), nil
	})
}

func (s *sftpServer) list(ctx context.Context, dir string, _ bool) ([]fileInfo, error) {
	return callSFTP(ctx, s, func(c *sftpConn) ([]fileInfo, error) {
		c.listingBytes.Store(0)
		c.listingCount.Add(1)
		defer c.listingCount.Add(-1)
		infos, err := c.sftpClient.ReadDirContext(ctx, dir)
		if err == nil {
			// The library treats a channel that closes during a request as the end of the listing.
			_, err = c.sftpClient.Stat(dir)
		}
		entries := make([]fileInfo, len(infos))
		for i, info := range infos {
			entries[i] = newFileInfo(info)
		}
		return entries, err
	})
}

func (s *sftpServer) mkdir(ctx context.Context, dir string) error {
	return s.runRequest(ctx, func(c *sftp.Client) error { return c.Mkdir(dir) })
}

func (s *sftpServer) remove(ctx context.Context, name string) error {
	return s.runRequest(ctx, func(c *sftp.Client) error { return c.Remove(name) })
}

// rename is not cancelled with ctx, which could leave the old file under its backup name.
func (s *sftpServer) rename(ctx context.Context, from, to string) error {
	c, err := s.getConnection(ctx)
	if err != nil {
		return err
	}
	defer c.beginRequest()()
	if _, ok := c.sftpClient.HasExtension("posix-rename@openssh.com"); ok {
		return c.translateError(c.sftpClient.PosixRename(from, to))
	}
	// A plain rename does not overwrite.
	err = c.sftpClient.Rename(from, to)
	if err == nil {
		return nil
	}
	if old, statErr := c.sftpClient.Lstat(to); statErr != nil || old.IsDir() {
		return c.translateError(err)
	}
	return replaceThroughBackup(from, to, func(from, to string) error { return c.translateError(c.sftpClient.Rename(from, to)) }, c.sftpClient.Remove)
}
