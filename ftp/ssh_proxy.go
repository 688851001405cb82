package ftp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	// maxJumpDepth stops a jump host whose configuration leads back to itself.
	maxJumpDepth = 16
	// commandExitTimeout is how long a command may take to exit after SIGTERM or after closing its output.
	commandExitTimeout = time.Second
	// maxCommandStderr bounds the bytes of a ProxyCommand's standard error that a message quotes.
	maxCommandStderr = 1024
)

// resolveJumpHost returns the login to the last of hops, which is reached through the others. As in
// OpenSSH, only the first hop uses the proxy of its own configuration.
func (l *sshLogin) resolveJumpHost(ctx context.Context, hops []string, depth int) (*sshLogin, error) {
	if depth > maxJumpDepth {
		return nil, withHint(fmt.Errorf("ProxyJump forms a loop at %s", l.config.destination.host), "set ProxyJump none for the jump host")
	}
	last := len(hops) - 1
	destination, err := l.parseJumpHost(hops[last])
	if err != nil {
		return nil, fmt.Errorf("ProxyJump: %w", err)
	}
	// A separate account keeps the passwords of the URL and of Options from the jump host.
	jumpHost, err := newSSHLogin(ctx, newAccount(l.client, destination))
	if err != nil {
		return nil, err
	}
	jumpHost.isJumpHost = true
	if last == 0 {
		return jumpHost, jumpHost.resolveProxy(ctx, depth+1)
	}
	jumpHost.jumpHost, err = l.resolveJumpHost(ctx, hops[:last], depth+1)
	return jumpHost, err
}

// parseJumpHost parses [ssh://][USER@]HOST[:PORT]. Tokens are expanded in each part separately,
// so that a user name cannot supply a host.
func (l *sshLogin) parseJumpHost(hop string) (endpoint, error) {
	hop = strings.TrimSuffix(strings.TrimPrefix(hop, "ssh://"), "/")
	atIndex := strings.LastIndexByte(hop, '@')
	address, err := l.config.expandCommand(hop[atIndex+1:])
	if err != nil {
		return endpoint{}, err
	}
	destination, err := parseAuthority(address)
	return endpoint{scheme: "sftp", user: l.config.expandTokens(hop[:max(atIndex, 0)]), host: destination.host, port: destination.port}, err
}

// resolveProxy sets jumpHost or proxyCommand from the configuration, before any connection is made.
func (l *sshLogin) resolveProxy(ctx context.Context, depth int) (err error) {
	hops, command := l.config.getOptional("proxyjump"), l.config.getOptional("proxycommand")
	switch {
	case hops != "":
		l.jumpHost, err = l.resolveJumpHost(ctx, strings.Split(hops, ","), depth)
	case command != "" && l.config.isEnabled("proxyusefdpass"):
		err = withHint(errors.New("ProxyUseFdpass is not supported"), "use a ProxyCommand that relays its standard input and output")
	case command != "":
		l.proxyCommand, err = l.config.expandCommand(command)
	}
	return err
}

// connect logs in through the proxies that resolveProxy found. Every connection closes when ctx ends.
func (l *sshLogin) connect(ctx context.Context) (*ssh.Client, error) {
	var conn net.Conn
	var err error
	switch {
	case l.jumpHost != nil:
		conn, err = l.dialThroughJumpHost(ctx)
	case l.proxyCommand != "":
		return l.connectThroughCommand(ctx)
	default:
		conn, err = l.account.dial(ctx, l.address())
	}
	if err != nil {
		return nil, err
	}
	l.client.startWorker(func() {
		<-ctx.Done()
		_ = conn.Close()
	})
	return l.performHandshake(ctx, conn)
}

func (l *sshLogin) dialThroughJumpHost(ctx context.Context) (net.Conn, error) {
	name := l.jumpHost.config.destination.host
	jumpClient, err := l.jumpHost.connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("jump host %s: %w", name, err)
	}
	conn, err := jumpClient.DialContext(ctx, "tcp", l.address())
	if err == nil {
		return conn, nil
	}
	rejection, isRejected := errors.AsType[*ssh.OpenChannelError](err)
	if isRejected && rejection.Reason == ssh.ConnectionFailed {
		err = &net.OpError{Op: "dial", Net: "tcp", Err: err} // retried like a direct connection
	}
	return nil, fmt.Errorf("jump host %s cannot connect to %s: %w", name, l.address(), err)
}

// newShellCommand prepares script in a session of its own, where it cannot prompt, and where an
// interrupt from the terminal does not end it before the temporary files are removed.
func newShellCommand(ctx context.Context, script string) *exec.Cmd {
	command := exec.CommandContext(ctx, cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", script)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
	command.WaitDelay = commandExitTimeout
	return command
}

func (l *sshLogin) connectThroughCommand(ctx context.Context) (*ssh.Client, error) {
	command := newShellCommand(ctx, "exec "+l.proxyCommand)
	var stderr boundedBuffer
	command.Stderr = &stderr
	conn, err := startCommandConn(command)
	if err != nil {
		// Not wrapped: a missing shell must not be mistaken for a missing remote file.
		return nil, fmt.Errorf("cannot start ProxyCommand: %s", err.Error())
	}
	exited := make(chan struct{})
	l.client.startWorker(func() {
		_ = command.Wait() // ProcessState has the status
		close(exited)
	})
	l.client.startWorker(func() {
		<-ctx.Done()
		_ = conn.Close()
	})
	client, err := l.performHandshake(ctx, conn)
	if !isDisconnected(err) {
		return client, err
	}
	select {
	case <-exited:
		return nil, fmt.Errorf("%w: ProxyCommand ended (%v) %s", errConnectionLost, command.ProcessState, strings.TrimSpace(string(stderr.data)))
	case <-time.After(commandExitTimeout):
		return nil, fmt.Errorf("%w: ProxyCommand closed its output", errConnectionLost)
	}
}

// A boundedBuffer keeps the last maxCommandStderr bytes written to it.
type boundedBuffer struct{ data []byte }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	b.data = append(b.data, p...)
	b.data = b.data[max(0, len(b.data)-maxCommandStderr):]
	return len(p), nil
}

// A commandConn is a net.Conn over a command's standard input and output.
type commandConn struct {
	*os.File // the command's output
	stdin    io.WriteCloser
}

func startCommandConn(command *exec.Cmd) (*commandConn, error) {
	// Not StdoutPipe, which Wait closes while data may be unread.
	output, commandOutput, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = commandOutput.Close() }()
	command.Stdout = commandOutput
	stdin, err := command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		_ = output.Close()
		return nil, err
	}
	return &commandConn{output, stdin}, nil
}

func (c *commandConn) Write(p []byte) (int, error) {
	n, err := c.stdin.Write(p)
	if err != nil {
		return n, errConnectionLost
	}
	return n, nil
}

func (c *commandConn) Close() error       { return errors.Join(c.stdin.Close(), c.File.Close()) }
func (*commandConn) LocalAddr() net.Addr  { return &net.TCPAddr{} }
func (*commandConn) RemoteAddr() net.Addr { return &net.TCPAddr{} }
