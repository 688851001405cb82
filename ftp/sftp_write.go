package ftp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"

	"github.com/pkg/sftp"
	"golang.org/x/sync/errgroup"
)

// stripeSize is how many bytes are sent on one channel before switching to the other. It is just
// under the channel window, so that neither waits for the server while the other has capacity.
const stripeSize = 15 * openSSHPacketSize

// reserveStream always succeeds, because all files share one connection.
func (*sftpServer) reserveStream(context.Context) (release func(), ok bool) { return func() {}, true }

func (s *sftpServer) store(ctx context.Context, name, target string, src *uploadSource) error {
	c, err := s.getConnection(ctx)
	if err != nil {
		return err
	}
	defer c.beginRequest()()
	file, targetInfo, err := c.createFile(name, target, src)
	if err != nil {
		return fmt.Errorf("cannot create the file: %w", c.translateError(err))
	}
	err = c.writeSource(ctx, file, src)
	if err == nil {
		if _, isSupported := c.sftpClient.HasExtension("fsync@openssh.com"); isSupported {
			err = file.Sync()
			if isUnsupported(err) {
				err = nil
			}
		}
	}
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if _, isStatusError := errors.AsType[*sftp.StatusError](err); isStatusError {
		return withHint(fmt.Errorf("cannot write: %w", err), diskFullHint)
	} else if err != nil {
		return c.translateError(err)
	}
	// Servers that keep files in an object store know the size only after the close.
	info, err := c.sftpClient.Stat(name)
	if err == nil {
		return cmp.Or(src.checkSize(info.Size()), checkSFTPReplacement(targetInfo, info))
	}
	if isDisconnected(err) {
		return c.translateError(err)
	}
	return nil // an upload-only directory may deny stat
}

func isUnsupported(err error) bool {
	status, ok := errors.AsType[*sftp.StatusError](err)
	return ok && status.FxCode() == sftp.ErrSSHFxOpUnsupported || errors.Is(err, fs.ErrPermission)
}

// createFile opens name, and gives it the mode of target before it contains any data.
// It also returns the attributes of the file that name is to replace, or nil.
func (c *sftpConn) createFile(name, target string, src *uploadSource) (*sftp.File, fs.FileInfo, error) {
	flags, old := os.O_TRUNC, make(chan fs.FileInfo, 1)
	if name == target {
		close(old)
	} else {
		flags = os.O_EXCL
		c.account.client.startWorker(func() {
			info, _ := c.sftpClient.Stat(target) // usually there is none
			old <- info
		})
	}
	file, err := c.sftpClient.OpenFile(name, os.O_WRONLY|os.O_CREATE|flags)
	src.recordCreation(err == nil, isDisconnected(err))
	if err != nil {
		return nil, nil, err
	}
	targetInfo := <-old
	if targetInfo != nil && targetInfo.IsDir() {
		err = errIsDirectory
	} else if targetInfo != nil {
		err = c.copyAccess(file, targetInfo)
	} else if src.isPrivate {
		_ = file.Chmod(0o600) // many servers forbid it
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, targetInfo, nil
}

// copyAccess gives file the group and mode of targetInfo. Many servers forbid both, which is an
// error only if file is more readable than the target.
func (c *sftpConn) copyAccess(file *sftp.File, targetInfo fs.FileInfo) error {
	targetAccess := getSFTPAccess(targetInfo)
	if getSFTPStat(targetInfo).Mode == 0 { // the server reports no permissions
		return nil
	}
	info, _ := c.sftpClient.Stat(file.Name())
	if info == nil { // an object store has no such file before the close; store checks it then
		_ = file.Chmod(targetAccess.mode)
		return nil
	}
	current := getSFTPAccess(info)
	if current == targetAccess {
		return nil
	}
	if current.group != targetAccess.group && file.Chown(int(getSFTPStat(info).UID), int(getSFTPStat(targetInfo).GID)) == nil {
		current.group = targetAccess.group
	}
	_ = file.Chmod(targetAccess.getModeFor(current.group))
	info, _ = c.sftpClient.Stat(file.Name())
	return checkSFTPReplacement(targetInfo, info)
}

func getSFTPStat(info fs.FileInfo) *sftp.FileStat { return info.Sys().(*sftp.FileStat) }

func getSFTPAccess(info fs.FileInfo) fileAccess {
	return fileAccess{mode: info.Mode().Perm(), group: strconv.FormatUint(uint64(getSFTPStat(info).GID), 10)}
}

// checkSFTPReplacement is fileAccess.checkReplacement for attributes that may be nil or have no mode.
func checkSFTPReplacement(target, replacement fs.FileInfo) error {
	if target == nil || replacement == nil || getSFTPStat(target).Mode == 0 {
		return nil
	}
	return getSFTPAccess(target).checkReplacement(getSFTPAccess(replacement))
}

func (c *sftpConn) writeSource(ctx context.Context, file *sftp.File, src *uploadSource) error {
	if size := src.head.Size(); src.buffers == nil && size <= smallFileSize {
		data := make([]byte, size)
		if _, err := src.read(ctx, data); err != nil {
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		_, err := file.Write(data)
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	w := &stripeWriter{conn: c, src: src, group: group, idleHandles: make(chan *sftp.File, 2), name: file.Name()}
	w.startStripe(ctx, file)
	err := group.Wait()
	if w.secondHandle != nil {
		if closeErr := w.secondHandle.Close(); err == nil {
			err = closeErr
		}
	}
	return err
}

// A stripeWriter sends an uploadSource in order, with many writes in flight. A large one
// alternates between two channels. Only one stripe reads the source at a time.
type stripeWriter struct {
	conn         *sftpConn
	src          *uploadSource
	group        *errgroup.Group
	name         string
	idleHandles  chan *sftp.File // handles with every write acknowledged
	secondHandle *sftp.File

	hasRequestedSecond, isAlternating bool
}

// startStripe starts writing to file at the source's current offset.
func (w *stripeWriter) startStripe(ctx context.Context, file *sftp.File) {
	start := w.src.sentBytes
	w.group.Go(func() error {
		if _, err := file.Seek(start, io.SeekStart); err != nil {
			return err
		}
		_, err := file.ReadFromWithConcurrency(readerFunc(func(p []byte) (int, error) {
			return w.readStripe(ctx, p, start)
		}), 0)
		if err == nil {
			w.idleHandles <- file
		}
		return err
	})
}

func (w *stripeWriter) readStripe(ctx context.Context, p []byte, start int64) (int, error) {
	if w.src.sentBytes-start >= stripeSize {
		if !w.hasRequestedSecond {
			w.hasRequestedSecond = true
			w.group.Go(w.openSecondHandle)
		}
		// With two channels, exceeding stripeSize would desynchronize them and leave only one
		// window in flight.
		w.isAlternating = w.isAlternating || len(w.idleHandles) > 0
		if w.isAlternating {
			select {
			case file := <-w.idleHandles:
				w.startStripe(ctx, file)
				return 0, io.EOF
			case <-ctx.Done():
				return 0, ctx.Err()
			}
		}
	}
	// Time spent waiting for the caller's data does not count towards the idle timeout.
	w.conn.addPending(-1)
	defer w.conn.addPending(1)
	return w.src.read(ctx, p)
}

// openSecondHandle adds a handle on the second channel if possible. The upload can finish without it.
func (w *stripeWriter) openSecondHandle() error {
	if client := w.conn.getSecondClient(); client != nil {
		w.secondHandle, _ = client.OpenFile(w.name, os.O_WRONLY)
		if w.secondHandle != nil {
			w.idleHandles <- w.secondHandle
		}
	}
	return nil
}
