package ftp_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ffkit/ffkit/ftp"
	"github.com/ffkit/ffkit/internal/storage"
	"github.com/ffkit/ffkit/internal/storage/storagetest"
	"github.com/ffkit/ffkit/internal/testserver"
)

func TestRoundTripAtBoundarySizes(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		c := f.newClient()
		for _, size := range []int{0, 1, 32 << 10, 64 << 10, 64<<10 + 1, 128<<10 - 64, 1 << 20, 12<<20 + 7} {
			data := makeRandomBytes(size)
			requireNoError(f.T, f.uploadFile(c, "new/dir/data", data))
			f.assertFileContent("new/dir/data", data)
			info, err := c.Stat(f.Context(), f.getURL("new/dir/data"))
			if err != nil || info.Size() != int64(size) || info.Name() != "data" || !info.Mode().IsRegular() {
				f.Fatalf("Stat gave %v, %v for a file of %d bytes", info, err, size)
			}
			f.assertDownload(c, f.getURL("new/dir/data"), data)
		}
		f.assertFileNames("new/dir/data")
	})
}

func TestBasicServersWork(t *testing.T) {
	runOnServers(t, inProcessKinds, testserver.Config{Basic: true}, func(f *fixture) {
		f.opts.Identity = ""
		c, data := f.newClient(), makeRandomBytes(300_000)
		f.writeServerFile("data", []byte("old"))
		requireNoError(f.T, f.uploadFile(c, "data", data))
		f.assertDownload(c, f.getURL("data"), data)
		f.assertFileNames("data")
		if _, err := c.Stat(f.Context(), f.getURL("missing")); !errors.Is(err, fs.ErrNotExist) {
			f.Errorf("a missing file gave %v", err)
		}
	})
}

func TestMissingFilesAndDirectories(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		c := f.newClient()
		f.writeServerFile("dir/file", nil)
		_, statErr := c.Stat(f.Context(), f.getURL("missing"))
		_, openErr := c.Open(f.Context(), f.getURL("no/such/file"))
		if !errors.Is(statErr, fs.ErrNotExist) || !errors.Is(openErr, fs.ErrNotExist) {
			f.Errorf("missing files gave %v and %v", statErr, openErr)
		}
		f.assertError(statErr, f.getURL("missing"))
		if info, err := c.Stat(f.Context(), f.getURL("dir")); err != nil || !info.IsDir() {
			f.Errorf("a directory gave %v, %v", info, err)
		}
		_, err := c.Open(f.Context(), f.getURL("dir"))
		f.assertError(err, "is a directory")
		f.assertError(f.uploadFile(c, "dir/", nil), "is a directory")
		f.assertError(f.uploadFile(c, "dir", nil), f.getURL("dir"))
		f.assertError(f.uploadFile(c, "dir/file/below", nil), "not a directory")
		f.assertFileNames("dir/file")
	})
}

func TestTildeIsTheLoginDirectory(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		f.ProxyURL = strings.TrimSuffix(f.ProxyURL, f.Dir) + "/~"
		c := f.newClient()
		requireNoError(f.T, f.uploadFile(c, "in/a.csv", []byte("a")))
		f.assertGlob(c, "*/*.csv", "in/a.csv")
		f.assertDownload(c, f.getURL("in/a.csv"), []byte("a"))
		f.assertFileNames("in/a.csv")
	})
}

func TestAFileReplacedAfterStatIsReadWhole(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		c := f.newClient()
		for _, size := range []int{10, 5000, 200_000} {
			f.writeServerFile("data", makeRandomBytes(100))
			_, err := c.Stat(f.Context(), f.getURL("data"))
			requireNoError(f.T, err)
			f.assertDownload(c, f.getURL("data"), f.writeServerFile("data", makeRandomBytes(size)))
		}
	})
}

func transferManySmallFiles(f *fixture) {
	c := f.newClient()
	var group errgroup.Group
	group.SetLimit(16)
	for i := range 48 {
		group.Go(func() error {
			name, data := fmt.Sprintf("d%d/f%d", i%3, i), makeRandomBytes(1000+i)
			if err := f.uploadFile(c, name, data); err != nil {
				return err
			}
			actual, err := f.downloadFile(c, f.getURL(name))
			if err == nil && !bytes.Equal(actual, data) {
				return fmt.Errorf("the download of %s differs from its upload", name)
			}
			return err
		})
	}
	requireNoError(f.T, group.Wait())
}

func TestManyFilesShareFewConnections(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		transferManySmallFiles(f)
		if n := f.LoginCount(); n > 4 || n > 1 && f.Kind == testserver.SFTP {
			f.Errorf("logged in %d times", n)
		}
	})
}

func TestAServerThatAllowsOneConnection(t *testing.T) {
	runOnServers(t, plainFTPKinds, testserver.Config{MaxConnections: 1}, transferManySmallFiles)
}

func TestOneGoroutineInterleavesMoreFilesThanConnections(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		const fileCount, roundCount, chunkSize = 6, 3, 100_000
		c := f.newClient()
		var sources []io.ReadCloser
		var targets []storage.PendingFile
		var contents [][]byte
		for i := range fileCount {
			contents = append(contents, f.writeServerFile(fmt.Sprint("in", i), makeRandomBytes(roundCount*chunkSize)))
			source, err := c.Open(f.Context(), f.getURL(fmt.Sprint("in", i)))
			requireNoError(f.T, err)
			sources = append(sources, source)
			targets = append(targets, f.startUpload(c, fmt.Sprint("out", i), nil))
		}
		for i := range roundCount * fileCount {
			_, err := io.CopyN(targets[i%fileCount], sources[i%fileCount], chunkSize)
			requireNoError(f.T, err)
		}
		for i, target := range targets {
			requireNoError(f.T, errors.Join(sources[i].Close(), target.Commit()))
			f.assertFileContent(fmt.Sprint("out", i), contents[i])
		}
	})
}

func TestTargetChangesOnlyOnCommit(t *testing.T) {
	for _, noRename := range []bool{false, true} {
		t.Run(fmt.Sprint("NoRename=", noRename), func(t *testing.T) {
			runOnAllServers(t, func(f *fixture) {
				f.opts.NoRename, f.opts.WorkDir = noRename, f.TempDir()
				c, old, data := f.newClient(), f.writeServerFile("out", []byte("old")), makeRandomBytes(300_000)
				aborted := f.startUpload(c, "out", data)
				requireNoError(f.T, aborted.Prepare())
				aborted.Abort()
				aborted.Abort()
				f.assertError(aborted.Commit(), "aborted")
				f.assertFileNames("out")

				committed := f.startUpload(c, "out", data)
				requireNoError(f.T, committed.Prepare())
				f.assertFileContent("out", old)
				if entries, _ := os.ReadDir(f.opts.WorkDir); len(entries) > 0 {
					f.Errorf("a work file has a name: %v", entries)
				}
				requireNoError(f.T, committed.Commit())
				committed.Abort()
				f.assertFileContent("out", data)
				f.assertFileNames("out")
			})
		})
	}
}

func TestSFTPKeepsTheTargetsMode(t *testing.T) {
	runOnServers(t, getKindsForScheme("sftp"), testserver.Config{}, func(f *fixture) {
		f.writeServerFile("out", nil)
		requireNoError(f.T, os.Chmod(f.getPath("out"), 0o640))
		requireNoError(f.T, f.uploadFile(f.newClient(), "out", []byte("new")))
		if info, err := os.Stat(f.getPath("out")); err != nil || info.Mode() != 0o640 {
			f.Errorf("the target became %v, %v", info.Mode(), err)
		}
	})
}

func TestCloseAbortsUploadsAndCancelsDownloads(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		c := f.newClient()
		f.writeServerFile("in", makeRandomBytes(1<<20))
		source, err := c.Open(f.Context(), f.getURL("in"))
		requireNoError(f.T, err)
		f.startUpload(c, "out", makeRandomBytes(300_000))
		requireNoError(f.T, c.Close())
		f.assertFileNames("in")
		_, err = io.ReadAll(source)
		f.assertError(err, "closed")
		_, err = c.Stat(f.Context(), f.getURL("in"))
		f.assertError(err, "closed")
	})
}

func (f *fixture) assertGlob(c *ftp.Client, pattern string, names ...string) {
	f.Helper()
	actual, err := f.expandGlob(c, f.getURL(pattern))
	requireNoError(f.T, err)
	for i, url := range actual {
		actual[i] = strings.TrimPrefix(url, f.getURL(""))
	}
	if !slices.Equal(actual, names) {
		f.Errorf("%s matched %q, expected %q", pattern, actual, names)
	}
}

// expandGlob returns the URLs that match pattern.
func (f *fixture) expandGlob(c *ftp.Client, pattern string) (urls []string, err error) {
	matches, err := storage.Glob(f.Context(), c, pattern)
	for _, match := range matches {
		urls = append(urls, match.Name)
	}
	return urls, err
}

func TestBackendConformance(t *testing.T) {
	runOnAllServers(t, func(f *fixture) { storagetest.Run(f.T, f.newClient(), f.getURL("suite")) })
}

func TestGlobFollowsLinks(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		f.writeServerFile("d.txt", nil)
		requireNoError(f.T, os.Symlink("d.txt", f.getPath("link.csv")))
		f.assertGlob(f.newClient(), "*.csv", "link.csv")
	})
}

func TestGlobAndOpenHandleSpecialCharacters(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		c := f.newClient()
		names := []string{" lead", "#1", "-a", "100%", "a b", "a%20b", "me@x:y", "star*", "what?", "x[1]", strings.Repeat("y", 250)}
		if f.Kind.Scheme() == "sftp" {
			names = append(names, "z\r\nz", "zé")
		}
		for _, name := range names {
			requireNoError(f.T, f.uploadFile(c, name, []byte(name)))
		}
		f.assertGlob(c, "*", names...)
		for _, name := range names {
			f.assertDownload(c, f.getURL(name), []byte(name))
		}
	})
}

func TestListingRejectsPathTraversal(t *testing.T) {
	malicious := testserver.Config{ExtraNames: []string{".", "..", "x/..", "../secret", "/secret", "ftp://127.0.0.1:1/secret"}}
	runOnServers(t, inProcessKinds, malicious, func(f *fixture) {
		f.writeServerFile("in/a", nil)
		f.writeServerFile("secret", nil)
		for _, pattern := range []string{"in/*", "in/.*", "in/.*/secret"} {
			urls, err := f.expandGlob(f.newClient(), f.getURL(pattern))
			if f.Kind != testserver.SFTP {
				f.assertError(err, "not a name in that directory")
			}
			for _, url := range urls {
				if name, inside := strings.CutPrefix(url, f.getURL("in/")); !inside || strings.Contains(name, "/") || name == ".." {
					f.Errorf("%s matched %s", pattern, url)
				}
			}
		}
	})
}

func TestATruncatedListingIsAnError(t *testing.T) {
	runOnServers(t, plainFTPKinds, testserver.Config{TruncateLists: true}, func(f *fixture) {
		f.writeServerFile("a", nil)
		_, err := f.expandGlob(f.newClient(), f.getURL("*"))
		f.assertError(err, "truncated the listing")
	})
}

func TestNewlineInPathCannotInjectFTPCommand(t *testing.T) {
	runOnServers(t, getKindsForScheme("ftp"), testserver.Config{}, func(f *fixture) {
		f.writeServerFile("keep", nil)
		_, err := f.newClient().Stat(f.Context(), f.getURL("x\r\nDELE keep"))
		f.assertError(err, "line end")
		f.assertFileNames("keep")
	})
}

// One request at a time would take 25 s each way. With OpenSSH this also uses two channels.
func TestSFTPKeepsManyRequestsInFlight(t *testing.T) {
	runOnServers(t, getKindsForScheme("sftp"), testserver.Config{}, func(f *fixture) {
		c, data := f.newConnectedClient(), makeRandomBytes(20<<20)
		f.Proxy.SetRoundTrip(40 * time.Millisecond)
		f.assertDuration(10*time.Second, func() {
			requireNoError(f.T, f.uploadFile(c, "data", data))
			f.assertDownload(c, f.getURL("data"), data)
		})
		f.assertFileContent("data", data)
	})
}

// This test is not parallel, because it inspects every goroutine.
func TestCloseLeaksNoGoroutines(t *testing.T) {
	for _, kind := range inProcessKinds {
		f := startFixture(t, kind, testserver.Config{})
		c := f.newClient()
		f.writeServerFile("in", makeRandomBytes(1<<20))
		_, err := c.Open(t.Context(), f.getURL("in"))
		requireNoError(t, err)
		f.startUpload(c, "out", makeRandomBytes(300_000))
		requireNoError(t, c.Close())
	}
	stacks := make([]byte, 1<<20)
	for deadline := time.Now().Add(2 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		running := string(stacks[:runtime.Stack(stacks, true)])
		if !strings.Contains(running, "ffkit/ftp.(") && !strings.Contains(running, "crypto/ssh.") {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(running)
		}
	}
}
