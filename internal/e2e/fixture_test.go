package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ffkit/ffkit/internal/testserver"
)

// A fixture is a local or remote directory and a shell environment that can access it. Scripts have its URL
// in $U, the URL through the proxy in $P, the URL with a password in $S, and its local path in $D.
type fixture struct {
	*testing.T
	server    *testserver.Server // nil for local files
	dir, home string
	env       []string
}

func newFixture(t *testing.T, kind testserver.Kind, config testserver.Config) *fixture {
	s := &fixture{T: t, home: t.TempDir()}
	s.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.home, "TMPDIR=" + s.home, "FF_SYSTEM_SSH_CONFIG=" + os.DevNull}
	if kind == "local" {
		s.dir = t.TempDir()
		s.env = append(s.env, "U="+s.dir, "S="+s.dir, "D="+s.dir)
		return s
	}
	server, err := testserver.Start(kind, config)
	s.requireNoError(err)
	t.Cleanup(func() { s.requireNoError(server.Close()) })
	s.server, s.dir = server, server.Dir
	s.env = append(s.env, "U="+server.URL, "P="+server.ProxyURL, "D="+s.dir,
		"S="+strings.Replace(server.URL, "@", ":"+server.Password+"@", 1),
		"FF_PASSWORD="+server.Password, "FF_KNOWN_HOSTS="+server.KnownHosts, "SSL_CERT_FILE="+server.CAFile)
	if server.Password == "" {
		s.env = append(s.env, "FF_IDENTITY="+server.Identity)
	}
	return s
}

func runOnKinds(t *testing.T, kinds []testserver.Kind, config testserver.Config, test func(*fixture)) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			test(newFixture(t, kind, config))
		})
	}
}

func runOnServers(t *testing.T, test func(*fixture)) {
	runOnKinds(t, testserver.ListKinds(), testserver.Config{}, test)
}

func runOnAllBackends(t *testing.T, test func(*fixture)) {
	runOnKinds(t, append(testserver.ListKinds(), "local"), testserver.Config{}, test)
}

// inProcessKinds are the servers that count logins and support fault injection.
var inProcessKinds = []testserver.Kind{testserver.SFTP, testserver.FTP, testserver.FTPS}

func (s *fixture) requireNoError(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *fixture) writeFile(name, data string) {
	if s.server != nil {
		s.requireNoError(s.server.WriteFile(name, []byte(data)))
		return
	}
	name = filepath.Join(s.dir, name)
	s.requireNoError(os.MkdirAll(filepath.Dir(name), 0o777))
	s.requireNoError(os.WriteFile(name, []byte(data), 0o666))
}

// writeTable writes n poorly compressible records to name, in both the fixture and the home directory.
func (s *fixture) writeTable(name string, n int) {
	random := rand.New(rand.NewPCG(1, 2))
	data := []byte("id,name\n")
	for i := range n {
		data = fmt.Appendf(data, "%d,name-%x\n", i+1, random.Uint64())
	}
	s.writeFile(name, string(data))
	s.requireNoError(os.WriteFile(filepath.Join(s.home, name), data, 0o666))
}

// newCommand returns the command for script. Its process group is killed after one minute.
func (s *fixture) newCommand(script string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
	s.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "sh", "-ec", script)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.home, s.env, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// runScript runs script, and fails the test if its output contains the password.
func (s *fixture) runScript(script string) (stdout, stderr string, err error) {
	s.Helper()
	var out, messages bytes.Buffer
	cmd := s.newCommand(script)
	cmd.Stdout, cmd.Stderr = &out, &messages
	err = cmd.Run()
	stdout, stderr = out.String(), messages.String()
	if s.server != nil && s.server.Password != "" && strings.Contains(stdout+stderr, s.server.Password) {
		s.Errorf("%s\nshows the password:\n%.500s%s", script, stdout, stderr)
	}
	return stdout, stderr, err
}

func (s *fixture) assertOutput(script, expected string) {
	s.Helper()
	if stdout, stderr, err := s.runScript(script); err != nil || stderr != "" || stdout != expected {
		s.Errorf("%s\nprints %.500q, expected %.500q (%v)\n%s", script, stdout, expected, err, stderr)
	}
}

// assertFails asserts that script fails with message on stderr, and changes no file of the fixture.
func (s *fixture) assertFails(script, message string) {
	s.Helper()
	before := s.readAllFiles()
	if _, stderr, err := s.runScript(script); err == nil || !strings.Contains(stderr, message) {
		s.Errorf("%s\nexits with %v and prints %q, expected a failure with %q", script, err, stderr, message)
	}
	s.assertUnchanged(before)
}

func (s *fixture) assertUnchanged(before map[string]string) {
	s.Helper()
	if after := s.readAllFiles(); !maps.Equal(before, after) {
		s.Errorf("files changed: %q, then %q", slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after)))
	}
}

func (s *fixture) readAllFiles() map[string]string {
	files := map[string]string{}
	s.requireNoError(filepath.WalkDir(s.dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(name)
		files[strings.TrimPrefix(name, s.dir+"/")] = string(data)
		return err
	}))
	return files
}
