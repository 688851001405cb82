package ftp_test

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/ffkit/ffkit/ftp"
	"github.com/ffkit/ffkit/internal/testserver"
)

const (
	largeSize    = 4 << 20
	hugeSize     = 32 << 20 // more than the socket buffers hold
	shortTimeout = time.Second
)

// newConnectedClient returns a client that has logged in, so that an injected fault affects the transfer.
func (f *fixture) newConnectedClient() *ftp.Client {
	c := f.newClient()
	_, err := c.Stat(f.Context(), f.ProxyURL)
	requireNoError(f.T, err)
	return c
}

func TestInterruptedDownloadResumes(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		c, data := f.newConnectedClient(), f.writeServerFile("data", makeRandomBytes(3*largeSize))
		f.Proxy.DisconnectAfter(2 * largeSize)
		f.assertDownload(c, f.getURL("data"), data)
		if sent := f.Proxy.ForwardedBytes(); sent >= 5*largeSize {
			f.Errorf("%d bytes were forwarded for a file of %d: the download restarted", sent, len(data))
		}
		small := f.writeServerFile("small", makeRandomBytes(60_000))
		f.Proxy.DisconnectAfter(30_000)
		f.assertDownload(c, f.getURL("small"), small)
	})
}

func TestInterruptedDownloadNeverReturnsEOF(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		f.opts.Retries = 0
		for _, size := range []int{60_000, largeSize} {
			c := f.newConnectedClient()
			f.writeServerFile("data", makeRandomBytes(size))
			f.Proxy.DisconnectAfter(int64(size / 2))
			_, err := f.downloadFile(c, f.getURL("data"))
			f.assertError(err, f.getURL("data"))
			if errors.Is(err, io.EOF) {
				f.Error("the error matches io.EOF")
			}
		}
	})
}

// downloadWithEvent downloads hugeSize bytes, and calls event after the first byte.
func (f *fixture) downloadWithEvent(event func() error) error {
	f.writeServerFile("data", nil)
	requireNoError(f.T, os.Truncate(f.getPath("data"), hugeSize))
	source, err := f.newClient().Open(f.Context(), f.getURL("data"))
	requireNoError(f.T, err)
	defer func() { _ = source.Close() }()
	_, err = io.ReadFull(source, make([]byte, 1))
	requireNoError(f.T, errors.Join(err, event()))
	_, err = io.Copy(io.Discard, source)
	return err
}

func TestChangedFileDoesNotResume(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		f.assertError(f.downloadWithEvent(func() error {
			defer f.Proxy.DisconnectAfter(0)
			return os.Chtimes(f.getPath("data"), time.Time{}, time.Now().Add(time.Hour))
		}), "changed")
	})
}

func TestSizeChangeDuringDownloadFails(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		for _, size := range []int64{hugeSize - largeSize, hugeSize + 1} {
			f.assertError(f.downloadWithEvent(func() error { return os.Truncate(f.getPath("data"), size) }), "changed")
		}
	})
}

func TestNoResumeWithoutModificationTime(t *testing.T) {
	runOnServers(t, plainFTPKinds, testserver.Config{Basic: true}, func(f *fixture) {
		f.assertError(f.downloadWithEvent(func() error {
			f.Proxy.DisconnectAfter(0)
			return nil
		}), "cannot resume")
	})
}

func TestStallsFailWithinTheTimeout(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		old := f.writeServerFile("data", makeRandomBytes(largeSize))
		f.opts.Timeout = shortTimeout
		reader, writer, unconnected := f.newConnectedClient(), f.newConnectedClient(), f.newClient()
		source, err := reader.Open(f.Context(), f.getURL("data"))
		requireNoError(f.T, err)
		target := f.startUpload(writer, "data", old[:200_000])
		f.Proxy.StallAfter(0)

		// With more files than connections, queued operations must not each wait for the timeout.
		failures := make(chan error, 12)
		f.assertDuration(shortTimeout, func() {
			var group sync.WaitGroup
			group.Go(func() {
				_, err := io.Copy(io.Discard, source)
				if err == nil { // all of it was already in the socket's buffer
					_, err = reader.Stat(f.Context(), f.getURL("data"))
				}
				failures <- err
			})
			group.Go(func() { failures <- target.Commit() })
			for range cap(failures) - 2 {
				group.Go(func() {
					_, err := unconnected.Stat(f.Context(), f.getURL("data"))
					failures <- err
				})
			}
			group.Wait()
		})
		for range cap(failures) {
			f.assertError(<-failures, f.getURL("data"), "timed out", "\nhint: ")
		}
		f.assertDuration(shortTimeout, target.Abort)
		f.assertFileContent("data", old)
	})
}

func TestSlowCallerDoesNotTimeOut(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		f.opts.Timeout = shortTimeout
		c, data := f.newClient(), f.writeServerFile("in", makeRandomBytes(1<<20))
		source, err := c.Open(f.Context(), f.getURL("in"))
		requireNoError(f.T, err)
		target := f.startUpload(c, "out", nil)
		_, err = io.CopyN(target, source, 200_000)
		requireNoError(f.T, err)
		time.Sleep(shortTimeout + shortTimeout/4)
		_, err = io.Copy(target, source)
		requireNoError(f.T, errors.Join(err, target.Commit()))
		f.assertFileContent("out", data)
	})
}

func TestInterruptedUploadPreservesTarget(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		c, old := f.newConnectedClient(), f.writeServerFile("out", []byte("old"))
		f.Proxy.DisconnectAfter(largeSize / 2)
		f.assertError(f.uploadFile(c, "out", makeRandomBytes(largeSize)), f.getURL("out"), "interrupted")
		f.assertFileContent("out", old)
		f.assertFileNames("out")
	})
}

func TestInterruptedSmallUploadIsRetried(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		c, data := f.newConnectedClient(), makeRandomBytes(60_000)
		f.Proxy.DisconnectAfter(30_000)
		requireNoError(f.T, f.uploadFile(c, "out", data))
		f.assertFileContent("out", data)
		f.assertFileNames("out")
	})
}

// The disconnection offset covers the whole exchange, including the rename and its reply.
func TestUploadRecoversFromDisconnectAtAnyOffset(t *testing.T) {
	runOnServers(t, inProcessKinds[:2], testserver.Config{}, func(f *fixture) {
		c := f.newConnectedClient()
		requireNoError(f.T, f.uploadFile(c, "out", nil))
		before := f.Proxy.ForwardedBytes()
		requireNoError(f.T, f.uploadFile(c, "out", makeRandomBytes(10)))
		for offset := f.Proxy.ForwardedBytes() - before - 1; offset >= 0; offset -= 70 {
			data := makeRandomBytes(10)
			f.Proxy.DisconnectAfter(offset)
			requireNoError(f.T, f.uploadFile(c, "out", data))
			f.assertFileContent("out", data)
		}
	})
}

func TestFullDiskPreservesTarget(t *testing.T) {
	runOnServers(t, testserver.ListKinds(), testserver.Config{MaxFileSize: 32 << 10}, func(f *fixture) {
		old := f.writeServerFile("out", []byte("old"))
		for _, size := range []int{40_000, largeSize} {
			err := f.uploadFile(f.newClient(), "out", makeRandomBytes(size))
			f.assertError(err, f.getURL("out"))
			if f.Kind != testserver.OpenSSH { // the size limit kills its SFTP process
				f.assertError(err, "free space")
			}
			f.assertFileContent("out", old)
			f.assertFileNames("out")
		}
	})
}

func TestAFailedNoRenameUploadLeavesNoPartialFile(t *testing.T) {
	runOnServers(t, testserver.ListKinds(), testserver.Config{MaxFileSize: 32 << 10}, func(f *fixture) {
		f.opts.NoRename = true
		f.assertError(f.uploadFile(f.newClient(), "out", makeRandomBytes(300_000)), f.getURL("out"))
		f.assertFileNames()
	})
}

func TestRejectedRenamePreservesTarget(t *testing.T) {
	runOnServers(t, inProcessKinds, testserver.Config{RefuseRename: true, Basic: true}, func(f *fixture) {
		old, data := f.writeServerFile("out", []byte("old")), makeRandomBytes(300_000)
		f.assertError(f.uploadFile(f.newClient(), "out", data), "\nhint: ", "Options.NoRename")
		f.assertFileContent("out", old)
		f.opts.NoRename = true
		c := f.newConnectedClient()
		f.Proxy.DisconnectAfter(150_000)
		requireNoError(f.T, f.uploadFile(c, "out", data))
		f.assertFileContent("out", data)
		f.assertFileNames("out")
	})
}

func TestAbortCleansUpAfterCancellation(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		ctx, cancel := context.WithCancelCause(f.Context())
		u, err := f.newClient().Create(ctx, f.getURL("out"))
		requireNoError(f.T, err)
		_, err = u.Write(makeRandomBytes(300_000))
		requireNoError(f.T, err)
		// The library would mistake this cause for the end of the data.
		cancel(errors.Join(errors.New("stopped"), io.EOF))
		f.assertError(u.Commit(), "stopped")
		u.Abort()
		f.assertFileNames()
	})
}

func TestAbortUnblocksWrite(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		u := f.startUpload(f.newClient(), "out", makeRandomBytes(300_000))
		f.Proxy.StallAfter(0)
		failure := make(chan error)
		go func() {
			var err error
			for data := make([]byte, 1<<20); err == nil; {
				_, err = u.Write(data)
			}
			failure <- err
		}()
		time.Sleep(200 * time.Millisecond)
		var aborting sync.WaitGroup
		aborting.Go(u.Abort)
		f.assertDuration(0, func() { f.assertError(<-failure, "aborted") })
		f.Proxy.Restore()
		aborting.Wait()
		f.assertFileNames()
	})
}

func TestCancellationEndsAStalledRead(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		c := f.newConnectedClient()
		f.writeServerFile("data", makeRandomBytes(largeSize))
		f.Proxy.StallAfter(200_000)
		ctx, cancel := context.WithTimeout(f.Context(), 300*time.Millisecond)
		defer cancel()
		f.assertDuration(300*time.Millisecond, func() {
			source, err := c.Open(ctx, f.getURL("data"))
			if err == nil {
				_, err = io.Copy(io.Discard, source)
			}
			if !errors.Is(err, context.DeadlineExceeded) {
				f.Errorf("got %v", err)
			}
			requireNoError(f.T, c.Close())
		})
	})
}

func TestInterruptedLoginIsRetriedAfterBackoff(t *testing.T) {
	runOnServers(t, inProcessKinds, testserver.Config{}, func(f *fixture) {
		f.Proxy.DisconnectAfter(0)
		startTime := time.Now()
		f.newConnectedClient()
		if elapsed := time.Since(startTime); elapsed < 100*time.Millisecond {
			f.Errorf("retried after %v, expected at least 100ms", elapsed)
		}
	})
}
