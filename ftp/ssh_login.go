package ftp

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"

	"github.com/ffkit/ffkit/internal/option"
)

// An sshLogin is an account completed from ssh_config and ~/.netrc.
type sshLogin struct {
	account                    *account
	client                     *Client
	opts                       *Options
	config                     *sshConfig
	host, port, user, password string
	encryptedKeyPath           string // a key that needs a passphrase, for the hint

	isJumpHost   bool
	jumpHost     *sshLogin // the previous hop, or nil
	proxyCommand string    // with its tokens expanded
}

func newSSHLogin(ctx context.Context, a *account) (*sshLogin, error) {
	ctx, cancel := context.WithTimeout(ctx, a.client.opts.Timeout) // bounds Match exec
	defer cancel()
	config, err := readSSHConfig(ctx, a.endpoint, a.client.opts.SystemSSHConfig)
	if err != nil {
		return nil, err
	}
	user, password := a.resolveCredentials(cmp.Or(a.user, config.getValue("user")), a.host, config.getHost())
	if user != "" && user != config.getUser() {
		// The user came from ~/.netrc, and may select other Match blocks.
		destination := a.endpoint
		destination.user = user
		config, err = readSSHConfig(ctx, destination, a.client.opts.SystemSSHConfig)
		if err != nil {
			return nil, err
		}
	}
	if config.getUser() == "" {
		return nil, withHint(errors.New("the local user has no name"), "name the user in the URL: sftp://USER@HOST/PATH")
	}
	return &sshLogin{
		account: a, client: a.client, opts: &a.client.opts, config: config,
		host: config.getHost(), port: config.getPort(), user: config.getUser(), password: password,
	}, nil
}

func (l *sshLogin) address() string { return net.JoinHostPort(l.host, l.port) }

// performHandshake verifies the server and logs in. The caller interrupts it by cancelling ctx and closing conn.
func (l *sshLogin) performHandshake(ctx context.Context, conn net.Conn) (*ssh.Client, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	config := &ssh.ClientConfig{User: l.user}
	// The library's default list lacks group16 and group exchange.
	config.KeyExchanges = append(ssh.SupportedAlgorithms().KeyExchanges, ssh.InsecureKeyExchangeDH14SHA1)
	if err := l.configureHostKeyCheck(config); err != nil {
		return nil, authError{err}
	}
	signers, err := l.loadSigners(ctx)
	if err != nil {
		return nil, authError{err}
	}
	// All keys go in one method: the library never tries a second of the same kind.
	config.Auth = []ssh.AuthMethod{ssh.PublicKeys(signers...)}
	if l.password != "" {
		config.Auth = append(config.Auth, ssh.Password(l.password), ssh.KeyboardInteractive(l.answerPrompts))
	}
	// The buffer reads several SSH packets with one system call.
	c, channels, requests, err := ssh.NewClientConn(readerConn{conn, bufio.NewReaderSize(conn, 128<<10)}, l.address(), config)
	if err == nil {
		return ssh.NewClient(c, channels, requests), nil
	}
	if authErr, ok := errors.AsType[authError](err); ok {
		return nil, authErr
	}
	// The library reports a rejected login only as text, which is converted to an authError here.
	if !strings.Contains(strings.ToLower(err.Error()), "authenticat") {
		return nil, err
	}
	hint := fmt.Sprintf("give a key with %s, or check the password in ~/.netrc or %s", option.Identity.WithValue("FILE"), option.Password)
	if l.isJumpHost {
		hint = "give the jump host an IdentityFile in ~/.ssh/config, or a password in ~/.netrc"
	}
	if l.encryptedKeyPath != "" {
		hint = l.encryptedKeyPath + " needs a passphrase: load it into the agent with ssh-add"
	}
	return nil, authError{withHint(fmt.Errorf("login as %s refused", l.user), hint)}
}

// answerPrompts answers each non-echoed prompt with the password, for servers that allow only keyboard-interactive login.
func (l *sshLogin) answerPrompts(_, _ string, questions []string, echoed []bool) ([]string, error) {
	answers := make([]string, len(questions))
	for i := range answers {
		if !echoed[i] {
			answers[i] = l.password
		}
	}
	return answers, nil
}

// getKnownHostsFiles returns at least one file. The first is the one that hints name.
func (l *sshLogin) getKnownHostsFiles() (files []string) {
	if l.opts.KnownHosts != "" {
		files = []string{l.opts.KnownHosts}
		if !l.isJumpHost {
			return files
		}
	}
	userFiles := append(l.config.settings["userknownhostsfile"], []string{"~/.ssh/known_hosts"})[0]
	systemFiles := append(l.config.settings["globalknownhostsfile"], []string{"/etc/ssh/ssh_known_hosts"})[0]
	for _, file := range l.config.expandPaths(slices.Concat(userFiles, systemFiles)) {
		if file == "none" {
			file = os.DevNull
		}
		files = append(files, file)
	}
	return files
}

// configureHostKeyCheck makes config accept only the host keys in the known-hosts files.
func (l *sshLogin) configureHostKeyCheck(config *ssh.ClientConfig) error {
	files := l.getKnownHostsFiles()
	primaryFile := files[0]
	database, err := knownhosts.NewDB(slices.DeleteFunc(files, func(file string) bool {
		_, err := os.Stat(file)
		return errors.Is(err, os.ErrNotExist)
	})...)
	if err != nil {
		return fmt.Errorf("cannot read the known hosts: %w", err)
	}
	address := l.address()
	if alias := l.config.getValue("hostkeyalias"); alias != "" {
		address = net.JoinHostPort(alias, getDefaultPort("sftp"))
	}
	// Otherwise the server may choose a key type that is not in the files, which is reported as a changed key.
	config.HostKeyAlgorithms = database.HostKeyAlgorithms(address)
	if len(config.HostKeyAlgorithms) > 0 {
		// The other types come last, so that a server without its old type is reported as changed.
		config.HostKeyAlgorithms = append(config.HostKeyAlgorithms, ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoRSASHA256)
	}
	verify := database.HostKeyCallback()
	config.HostKeyCallback = func(_ string, remote net.Addr, key ssh.PublicKey) error {
		name, fingerprint := knownhosts.Normalize(address), ssh.FingerprintSHA256(key)
		switch err := verify(address, remote, key); {
		case err == nil:
			return nil
		case knownhosts.IsHostUnknown(err):
			return authError{withHint(fmt.Errorf("unknown host %s, with the key %s", name, fingerprint),
				fmt.Sprintf("check that fingerprint with the server's owner, then trust it: echo '%s %s' >> %s",
					name, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))), primaryFile))}
		case knownhosts.IsHostKeyChanged(err):
			return authError{withHint(fmt.Errorf("the host key of %s has changed, to %s", name, fingerprint),
				fmt.Sprintf("someone may be impersonating the server; if its owner confirms the key, remove the old one: ssh-keygen -f %s -R '%s'", primaryFile, name))}
		default:
			return authError{fmt.Errorf("the host key of %s is not trusted: %w", name, err)}
		}
	}
	return nil
}
