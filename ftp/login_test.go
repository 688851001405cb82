package ftp_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/ffkit/ffkit/ftp"
	"github.com/ffkit/ffkit/internal/testserver"
)

func (f *fixture) logIn() error {
	_, err := f.newClient().Stat(f.Context(), f.ProxyURL)
	return err
}

func (f *fixture) getURLWithPassword(password string) string {
	return strings.Replace(f.ProxyURL, "@", ":"+password+"@", 1)
}

func writeFile(t *testing.T, name, text string) string {
	requireNoError(t, errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)))
	return name
}

func readFile(t *testing.T, name string) string {
	text, err := os.ReadFile(name)
	requireNoError(t, err)
	return string(text)
}

// useTemporaryHome sets HOME to an empty directory. t must not run in parallel.
func useTemporaryHome(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	return home
}

func TestWrongPasswordIsSentOnceAndRedacted(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		f.opts.Identity, f.opts.Password = "", "hunter2"
		for i, url := range []string{f.ProxyURL, f.getURLWithPassword("hunter2")} {
			c := f.newClient()
			failures := make([]error, 8)
			var group sync.WaitGroup
			for i := range failures {
				group.Go(func() { _, failures[i] = c.Stat(f.Context(), url) })
			}
			group.Wait()
			for _, err := range failures {
				f.assertError(err, f.ProxyURL+": login as "+f.User+" refused", "\nhint: ")
			}
			if f.LoginCount() > i+1 {
				f.Errorf("%d logins by %d clients", f.LoginCount(), i+1)
			}
		}
	})
}

func TestPasswordOptionIsSentOnlyToPasswordServer(t *testing.T) {
	runOnServers(t, inProcessKinds, testserver.Config{}, func(f *fixture) {
		f.opts.Identity = ""
		c := f.newConnectedClient()
		_, err := c.Stat(f.Context(), f.URL)
		f.assertError(err, "refused")
	})
}

func TestURLPasswordTakesPrecedence(t *testing.T) {
	runOnServers(t, inProcessKinds, testserver.Config{}, func(f *fixture) {
		f.opts.Identity, f.opts.Password = "", "wrong"
		f.writeServerFile("a", []byte("a"))
		c := f.newClient()
		urls, err := f.expandGlob(c, f.getURLWithPassword(f.Password)+"/*")
		requireNoError(f.T, err)
		f.assertDownload(c, urls[0], []byte("a"))
		_, err = c.Open(f.Context(), f.getURLWithPassword(f.Password)+"/missing")
		f.assertError(err, f.getURL("missing"))
	})
}

func TestNetrcSuppliesCredentials(t *testing.T) {
	home := useTemporaryHome(t)
	for _, kind := range inProcessKinds {
		f := startFixture(t, kind, testserver.Config{})
		writeFile(t, home+"/.netrc", fmt.Sprintf("machine other login a password b\nmachine 127.0.0.1 login %s password %q\n", f.User, f.Password))
		f.opts.Identity, f.opts.Password = "", "wrong"
		requireNoError(t, f.logIn())
		f.ProxyURL = strings.Replace(f.ProxyURL, f.User+"@", "", 1)
		requireNoError(t, f.logIn())
	}
}

func TestUnknownHostIsRejectedWithHint(t *testing.T) {
	runOnServers(t, getKindsForScheme("sftp"), testserver.Config{}, func(f *fixture) {
		f.opts.KnownHosts = filepath.Join(f.TempDir(), "known_hosts")
		err := f.logIn()
		f.assertError(err, "unknown host", "SHA256:", "\nhint: ", ">> "+f.opts.KnownHosts)
		if f.LoginCount() > 1 {
			f.Errorf("connected %d times", f.LoginCount())
		}
		writeFile(f.T, f.opts.KnownHosts, regexp.MustCompile(`echo '(.*)'`).FindStringSubmatch(err.Error())[1])
		requireNoError(f.T, f.logIn())
	})
}

func TestChangedHostKeyIsRejected(t *testing.T) {
	runOnServers(t, getKindsForScheme("sftp"), testserver.Config{}, func(f *fixture) {
		public, _, err := ed25519.GenerateKey(nil)
		requireNoError(f.T, err)
		key, err := ssh.NewPublicKey(public)
		requireNoError(f.T, err)
		hosts, _, _ := strings.Cut(readFile(f.T, f.KnownHosts), " ")
		writeFile(f.T, f.KnownHosts, hosts+" "+string(ssh.MarshalAuthorizedKey(key)))
		f.assertError(f.logIn(), "has changed", "ssh-keygen")
		if f.LoginCount() > 1 {
			f.Errorf("connected %d times", f.LoginCount())
		}
	})
}

func TestUntrustedCertificatePreventsLogin(t *testing.T) {
	runOnServers(t, getKindsForScheme("ftps"), testserver.Config{}, func(f *fixture) {
		f.opts.CAFile = ""
		f.assertError(f.logIn(), "certificate", "Options.CAFile")
		if f.LoginCount() > 0 {
			f.Error("the user was sent")
		}
	})
}

func TestFTPSNeverFallsBackToPlainText(t *testing.T) {
	runOnServers(t, getKindsForScheme("ftp"), testserver.Config{}, func(f *fixture) {
		f.ProxyURL = strings.Replace(f.ProxyURL, "ftp:", "ftps:", 1)
		f.assertError(f.logIn(), "does not offer TLS")
	})
}

func TestAMissingKeyIsNotAMissingRemoteFile(t *testing.T) {
	f := startFixture(t, testserver.SFTP, testserver.Config{})
	f.opts.Identity += ".missing"
	err := f.logIn()
	f.assertError(err, f.opts.Identity)
	if errors.Is(err, fs.ErrNotExist) {
		t.Error("the error matches fs.ErrNotExist")
	}
}

func TestSSHConfigAndDefaultFiles(t *testing.T) {
	home, f := useTemporaryHome(t), startFixture(t, testserver.SFTP, testserver.Config{})
	server, err := url.Parse(f.ProxyURL)
	requireNoError(t, err)
	writeFile(t, home+"/.ssh/known_hosts", readFile(t, f.KnownHosts))
	writeFile(t, home+"/.ssh/id_ed25519", readFile(t, f.Identity))
	f.opts.Identity, f.opts.KnownHosts, f.opts.Password = "", "", ""
	requireNoError(t, f.logIn())

	requireNoError(t, os.Rename(home+"/.ssh/id_ed25519", home+"/my key"))
	writeFile(t, home+"/.ssh/config", "Include conf.d/*\nMatch exec false\n User wrong\nHost *\n HostName 127.0.0.1\n User wrong\n")
	writeFile(t, home+"/.ssh/conf.d/a", fmt.Sprintf("Host part* !partial\n Port=%s\n user %s # ours\n IdentityFile \"~/my key\"\n", server.Port(), f.User))
	f.ProxyURL = "sftp://partner/~/"
	requireNoError(t, f.logIn())
}

func TestEncryptedKeyIsUsedThroughAgent(t *testing.T) {
	home, f := useTemporaryHome(t), startFixture(t, testserver.SFTP, testserver.Config{})
	key, err := ssh.ParseRawPrivateKey([]byte(readFile(t, f.Identity)))
	requireNoError(t, err)
	encrypted, err := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("phrase"))
	requireNoError(t, err)
	f.opts.Identity, f.opts.Password = writeFile(t, home+"/key", string(pem.EncodeToMemory(encrypted))), ""
	f.assertError(f.logIn(), "passphrase", "ssh-add")

	startAgent(t, agent.AddedKey{PrivateKey: key})
	requireNoError(t, f.logIn())
}

func TestImplicitTLS(t *testing.T) {
	f := startFixture(t, testserver.FTPS, testserver.Config{ImplicitTLS: true})
	server, err := url.Parse(f.ProxyURL)
	requireNoError(t, err)
	ftp.SetImplicitTLSPort(t, server.Port())
	c, data := f.newClient(), makeRandomBytes(100_000)
	requireNoError(t, f.uploadFile(c, "data", data))
	f.assertDownload(c, f.getURL("data"), data)
}
