package ftp_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ffkit/ffkit/ftp"
	"github.com/ffkit/ffkit/internal/storage"
	"github.com/ffkit/ffkit/internal/testserver"
)

// TestMain isolates the tests from the user's keys, agent, shell and ~/.netrc.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == relayArgument {
		runRelay(os.Args[2])
		return
	}
	home, err := os.MkdirTemp("", "ffkit-home-")
	if err != nil || os.Setenv("HOME", home) != nil || os.Unsetenv("SSH_AUTH_SOCK") != nil || os.Unsetenv("SHELL") != nil {
		fmt.Fprintln(os.Stderr, "cannot set up a home directory:", err)
		os.Exit(1)
	}
	defer func() { _ = os.RemoveAll(home) }()
	// Many tests only wait for a timeout. A -parallel on the command line overrides this.
	_ = flag.Set("test.parallel", "5")
	m.Run()
}

// A fixture is a server and the options of a client that it accepts.
type fixture struct {
	*testing.T
	*testserver.Server
	opts ftp.Options
}

var (
	inProcessKinds = []testserver.Kind{testserver.SFTP, testserver.FTP, testserver.FTPS}
	plainFTPKinds  = []testserver.Kind{testserver.FTP}
)

func getKindsForScheme(scheme string) []testserver.Kind {
	return slices.DeleteFunc(testserver.ListKinds(), func(k testserver.Kind) bool { return k.Scheme() != scheme })
}

func startFixture(t *testing.T, kind testserver.Kind, config testserver.Config) *fixture {
	server, err := testserver.Start(kind, config)
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, server.Close()) })
	name, err := ftp.Server(server.ProxyURL)
	requireNoError(t, err)
	return &fixture{t, server, ftp.Options{
		Identity: server.Identity, KnownHosts: server.KnownHosts, CAFile: server.CAFile, SystemSSHConfig: os.DevNull,
		Password: server.Password, PasswordServer: name, Timeout: 20 * time.Second, Retries: 2,
	}}
}

func runOnServers(t *testing.T, kinds []testserver.Kind, config testserver.Config, test func(*fixture)) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			test(startFixture(t, kind, config))
		})
	}
}

func runOnAllServers(t *testing.T, test func(*fixture)) {
	runOnServers(t, testserver.ListKinds(), testserver.Config{}, test)
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func makeRandomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(rand.Int()), byte(rand.Int())}).Read(data)
	return data
}

func (f *fixture) newClient() *ftp.Client {
	c := ftp.NewClient(f.opts)
	f.Cleanup(func() { requireNoError(f.T, c.Close()) })
	return c
}

func (f *fixture) getURL(name string) string { return f.ProxyURL + "/" + name }

func (f *fixture) getPath(name string) string { return filepath.Join(f.Dir, name) }

func (f *fixture) writeServerFile(name string, data []byte) []byte {
	f.Helper()
	requireNoError(f.T, f.WriteFile(name, data))
	return data
}

func (f *fixture) downloadFile(c *ftp.Client, url string) ([]byte, error) {
	r, err := c.Open(f.Context(), url)
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	return io.ReadAll(r)
}

func (f *fixture) uploadFile(c *ftp.Client, name string, data []byte) error {
	u, err := c.Create(f.Context(), f.getURL(name))
	if err != nil {
		return err
	}
	defer u.Abort()
	for chunk := range slices.Chunk(data, 50_000) {
		if _, err := u.Write(chunk); err != nil {
			return err
		}
	}
	return u.Commit()
}

func (f *fixture) startUpload(c *ftp.Client, name string, data []byte) storage.PendingFile {
	f.Helper()
	u, err := c.Create(f.Context(), f.getURL(name))
	requireNoError(f.T, err)
	_, err = u.Write(data)
	requireNoError(f.T, err)
	return u
}

func (f *fixture) assertDownload(c *ftp.Client, url string, expected []byte) {
	f.Helper()
	actual, err := f.downloadFile(c, url)
	if err != nil || !bytes.Equal(actual, expected) {
		f.Fatalf("%s: read %d bytes and %v, expected the file's %d", url, len(actual), err, len(expected))
	}
}

func (f *fixture) assertFileContent(name string, expected []byte) {
	f.Helper()
	actual, err := os.ReadFile(f.getPath(name))
	if err != nil || !bytes.Equal(actual, expected) {
		f.Fatalf("%s has %d bytes (%v) that differ from the %d expected", name, len(actual), err, len(expected))
	}
}

// assertFileNames checks that the server has exactly the sorted names, and so no temporary files.
func (f *fixture) assertFileNames(names ...string) {
	f.Helper()
	var found []string
	requireNoError(f.T, fs.WalkDir(os.DirFS(f.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			found = append(found, name)
		}
		return err
	}))
	if !slices.Equal(found, names) {
		f.Fatalf("the server has %q, expected %q", found, names)
	}
}

// assertError checks that the message of err contains each of parts, and no password.
func (f *fixture) assertError(err error, parts ...string) {
	f.Helper()
	if err == nil {
		f.Fatalf("no error, expected one with %q", parts)
	}
	f.Log(err)
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			f.Errorf("the error lacks %q", part)
		}
	}
	for _, password := range []string{f.Password, f.opts.Password} {
		if password != "" && strings.Contains(err.Error(), password) {
			f.Error("the error contains a password")
		}
	}
}

// timingTolerance is the delay that a busy machine may add to a bounded wait.
const timingTolerance = 900 * time.Millisecond

func (f *fixture) assertDuration(limit time.Duration, action func()) {
	f.Helper()
	startTime := time.Now()
	action()
	if elapsed := time.Since(startTime); elapsed > limit+timingTolerance {
		f.Errorf("took %v, expected at most %v", elapsed, limit)
	}
}
