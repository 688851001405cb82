package ftp_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/ffkit/ffkit/internal/testserver"
)

// relayArgument makes the test binary a ProxyCommand that connects to the loopback port in its next argument.
const relayArgument = "relay-to-port"

func runRelay(port string) {
	conn, err := net.Dial("tcp", "127.0.0.1:"+port)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		os.Exit(0)
	}()
	_, _ = io.Copy(os.Stdout, conn)
}

func formatRelayCommand(t *testing.T, port string) string {
	executable, err := os.Executable()
	requireNoError(t, err)
	return fmt.Sprintf("'%s' %s %s", executable, relayArgument, port)
}

func getPort(t *testing.T, serverURL string) string {
	parsed, err := url.Parse(serverURL)
	requireNoError(t, err)
	return parsed.Port()
}

// startAgent serves keys on SSH_AUTH_SOCK, for a test that does not run in parallel.
func startAgent(t *testing.T, keys ...agent.AddedKey) {
	t.Chdir(t.TempDir()) // a socket's path must be short
	t.Setenv("SSH_AUTH_SOCK", "agent")
	listener, err := net.Listen("unix", "agent")
	requireNoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	keyring := agent.NewKeyring()
	for _, key := range keys {
		requireNoError(t, keyring.Add(key))
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_ = agent.ServeAgent(keyring, conn)
			_ = conn.Close()
		}
	}()
}

func generateKey(t *testing.T) (ed25519.PrivateKey, ssh.Signer) {
	_, key, err := ed25519.GenerateKey(nil)
	requireNoError(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	requireNoError(t, err)
	return key, signer
}

func TestDiffieHellmanKeyExchanges(t *testing.T) {
	t.Parallel()
	for _, algorithm := range []string{ssh.KeyExchangeDHGEXSHA256, ssh.KeyExchangeDH16SHA512, "curve25519-sha256@libssh.org"} {
		t.Run(algorithm, func(t *testing.T) {
			runOnServers(t, getKindsForScheme("sftp"), testserver.Config{KeyExchange: algorithm}, func(f *fixture) { requireNoError(f.T, f.logIn()) })
		})
	}
}

func TestUserCertificates(t *testing.T) {
	_, authority := generateKey(t)
	key, signer := generateKey(t)
	block, err := ssh.MarshalPrivateKey(key, "")
	requireNoError(t, err)
	for _, kind := range getKindsForScheme("sftp") {
		t.Run(string(kind), func(t *testing.T) {
			home, f := useTemporaryHome(t), startFixture(t, kind, testserver.Config{UserCA: authority.PublicKey()})
			certificate := &ssh.Certificate{
				Key: signer.PublicKey(), CertType: ssh.UserCert, ValidPrincipals: []string{f.User}, ValidBefore: ssh.CertTimeInfinity,
			}
			requireNoError(t, certificate.SignCert(rand.Reader, authority))
			f.opts.Identity, f.opts.Password = writeFile(t, home+"/key", string(pem.EncodeToMemory(block))), ""
			f.assertError(f.logIn(), "refused")
			writeFile(t, home+"/key-cert.pub", string(ssh.MarshalAuthorizedKey(certificate)))
			requireNoError(t, f.logIn())

			f.opts.Identity = ""
			writeFile(t, home+"/.ssh/config", "CertificateFile ~/key-cert.pub\n")
			startAgent(t, agent.AddedKey{PrivateKey: key})
			requireNoError(t, f.logIn())
		})
	}
}

func TestIdentitiesOnlySelectsTheAgentKeyOfAPublicKeyFile(t *testing.T) {
	for _, kind := range getKindsForScheme("sftp") {
		t.Run(string(kind), func(t *testing.T) {
			home, f := useTemporaryHome(t), startFixture(t, kind, testserver.Config{})
			var keys []agent.AddedKey
			for range 7 { // more than MaxAuthTries
				key, signer := generateKey(t)
				keys = append(keys, agent.AddedKey{PrivateKey: key})
				writeFile(t, home+"/other.pub", string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
			}
			key, err := ssh.ParseRawPrivateKey([]byte(readFile(t, f.Identity)))
			requireNoError(t, err)
			signer, err := ssh.NewSignerFromKey(key)
			requireNoError(t, err)
			startAgent(t, append(keys, agent.AddedKey{PrivateKey: key})...)
			writeFile(t, home+"/key.pub", string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
			f.opts.Identity, f.opts.Password = "", ""
			for _, file := range []string{"key.pub", "key"} {
				writeFile(t, home+"/.ssh/config", "IdentitiesOnly yes\nIdentityFile ~/"+file)
				requireNoError(t, f.logIn())
			}
			writeFile(t, home+"/.ssh/config", "IdentitiesOnly yes\nIdentityFile ~/other.pub")
			f.assertError(f.logIn(), "refused")
		})
	}
}

// The URL names the server's own port and the ProxyCommand that of its proxy, whose byte count shows the route.
func TestConfigurationSelectsTheProxyCommand(t *testing.T) {
	for _, test := range []struct {
		userConfig, systemConfig string
		usesProxy                bool
	}{
		{"Host bank\n PROXY", "", true},
		{"Match host 127.0.0.?,other\n PROXY", "", true},
		{"Match host bank\n PROXY", "", false},
		{"Match originalhost=BANK !user nobody localuser *\n PROXY", "", true},
		{"Match host *,!127.*\n PROXY", "", false},
		{"Match exec \"test %n = 'bank'\"\n PROXY", "", true},
		{"Match exec false\n PROXY", "", false},
		{"Tag far\nMatch tagged far localnetwork 127.0.0.0/8\n PROXY", "", true},
		{"Host 127.0.0.1\n PROXY", "", false},
		{"Host 127.0.0.1\n PROXY", "Match final all", true},
		{"", "Host bank\n PROXY", true},
		{"", "Include conf.d/*.conf", true},
		{"", "Host other\n Include conf.d/*.conf", false},
		{"ProxyJump none", "PROXY", false},
		{"PROXY\nProxyJump 127.0.0.1:1", "", true},
	} {
		t.Run(test.userConfig+"|"+test.systemConfig, func(t *testing.T) {
			home, f := useTemporaryHome(t), startFixture(t, testserver.SFTP, testserver.Config{})
			proxy := "ProxyCommand " + formatRelayCommand(t, getPort(t, f.ProxyURL))
			writeFile(t, home+"/.ssh/config", "HostName 127.0.0.1\n"+strings.ReplaceAll(test.userConfig, "PROXY", proxy))
			f.opts.SystemSSHConfig = writeFile(t, home+"/etc/ssh_config", strings.ReplaceAll(test.systemConfig, "PROXY", proxy))
			writeFile(t, home+"/etc/conf.d/proxy.conf", proxy)
			f.ProxyURL = strings.Replace(f.URL, "127.0.0.1", "bank", 1)
			requireNoError(t, f.logIn())
			if usesProxy := f.Proxy.ForwardedBytes() > 0; usesProxy != test.usesProxy {
				t.Errorf("usesProxy is %v, expected %v", usesProxy, test.usesProxy)
			}
		})
	}
}

func TestAFailingProxyNeverFallsBackToADirectConnection(t *testing.T) {
	home, f := useTemporaryHome(t), startFixture(t, testserver.SFTP, testserver.Config{})
	jumpHost := startFixture(t, testserver.SFTP, testserver.Config{})
	f.opts.Retries, f.opts.Timeout = 0, shortTimeout
	for config, message := range map[string]string{
		"ProxyCommand sh -c 'echo no route >&2; exit 3'": "(exit status 3) no route",
		"ProxyCommand sleep 60":                          "timed out",
		"ProxyCommand true\nProxyUseFdpass yes":          "ProxyUseFdpass",
		"Match unknown x\n ProxyCommand true":            `config:1: the Match criterion "unknown"`,
		"ProxyJump 127.0.0.1:1":                          "loop",
		fmt.Sprintf("Host gate\n HostName 127.0.0.1\n Port %s\n IdentityFile %s\n UserKnownHostsFile %s\nHost 127.*\n ProxyJump tester@gate",
			getPort(t, jumpHost.URL), jumpHost.Identity, jumpHost.KnownHosts): "forwarding is disabled",
	} {
		writeFile(t, home+"/.ssh/config", config)
		f.assertError(f.logIn(), message)
	}
	if f.LoginCount() > 0 {
		t.Errorf("the server received %d connections", f.LoginCount())
	}
}

func TestNamesFromAURLAreNeverInterpretedByAShell(t *testing.T) {
	home, f := useTemporaryHome(t), startFixture(t, testserver.SFTP, testserver.Config{})
	t.Chdir(home)
	f.opts.Retries, f.opts.Timeout = 0, time.Second
	for _, config := range []string{"ProxyCommand echo %r %h", `ProxyCommand sh -c "echo '%r' %n"`, "Match exec 'echo %r %h'\nProxyCommand true"} {
		writeFile(t, home+"/.ssh/config", config)
		for _, authority := range []string{"$(touch created)@127.0.0.1", "';touch created;'@127.0.0.1", "a%0Atouch created@127.0.0.1", "-v@127.0.0.1", "a@-v", "a@{a,b}"} {
			f.ProxyURL = "sftp://" + authority + "/"
			f.assertError(f.logIn(), "cannot replace %")
		}
	}
	if created, _ := filepath.Glob("created*"); created != nil {
		t.Errorf("a shell created %q", created)
	}
}

func TestProxyJumpVerifiesAndAuthenticatesEachHop(t *testing.T) {
	for _, kind := range getKindsForScheme("sftp") {
		t.Run(string(kind), func(t *testing.T) {
			home, f := useTemporaryHome(t), startFixture(t, kind, testserver.Config{})
			first, second := startFixture(t, kind, testserver.Config{AllowForwarding: true}), startFixture(t, kind, testserver.Config{AllowForwarding: true})
			formatHop := func(name string, hop *fixture) string {
				return fmt.Sprintf("Host %s\n HostName 127.0.0.1\n Port %s\n User %s\n IdentityFile %s\n UserKnownHostsFile %s\n",
					name, getPort(t, hop.ProxyURL), hop.User, hop.Identity, hop.KnownHosts)
			}
			hops, data := formatHop("first", first)+formatHop("second", second), makeRandomBytes(1<<20)
			for _, route := range []string{
				"Host second\n ProxyCommand false\nHost 127.*\n ProxyJump first,ssh://" + second.User + "@second\n",
				"Host first\n ProxyCommand " + formatRelayCommand(t, "%p") + "\nHost second\n ProxyJump first\nHost 127.*\n ProxyJump second\n",
			} {
				writeFile(t, home+"/.ssh/config", hops+route)
				firstBefore, secondBefore := first.Proxy.ForwardedBytes(), second.Proxy.ForwardedBytes()
				c := f.newClient()
				requireNoError(t, f.uploadFile(c, "data", data))
				f.assertDownload(c, f.getURL("data"), data)
				if min(first.Proxy.ForwardedBytes()-firstBefore, second.Proxy.ForwardedBytes()-secondBefore) < int64(len(data)) {
					t.Error("the data bypassed a jump host")
				}
			}

			// The password for the destination must not reach a jump host that would accept it.
			requireNoError(t, os.Remove(second.Identity))
			f.opts.Password = second.Password
			f.assertError(f.logIn(), "jump host second", "refused")
			writeFile(t, first.KnownHosts, "")
			f.assertError(f.logIn(), "jump host first", "unknown host")
		})
	}
}
