// Package testserver starts temporary SFTP, FTP, FTPS and SMTP servers on the loopback interface.
// Each file server has a proxy that can disconnect, stall and delay its connections.
package testserver

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"
)

// A Kind is a server implementation and its protocol.
type Kind string

// The first three run in this process. The others need Linux and their program.
const (
	SFTP      Kind = "sftp"
	FTP       Kind = "ftp"
	FTPS      Kind = "ftps"
	OpenSSH   Kind = "openssh"
	Vsftpd    Kind = "vsftpd"
	VsftpdTLS Kind = "vsftpd-tls"
)

// ListKinds returns the servers to test against: the in-process ones, and also the external
// programs if FF_TEST_REAL_SERVERS is 1.
func ListKinds() []Kind {
	kinds := []Kind{SFTP, FTP, FTPS}
	if os.Getenv("FF_TEST_REAL_SERVERS") == "1" {
		kinds = append(kinds, OpenSSH, Vsftpd, VsftpdTLS)
	}
	return kinds
}

// Scheme returns the scheme of the kind's URLs.
func (k Kind) Scheme() string {
	switch k {
	case OpenSSH:
		return string(SFTP)
	case Vsftpd:
		return string(FTP)
	case VsftpdTLS:
		return string(FTPS)
	}
	return string(k)
}

// Config selects a server's faults and restrictions. The zero value has none.
type Config struct {
	// MaxFileSize, a multiple of 512, fails writes past that size as a full disk would.
	MaxFileSize int64

	DeniedCommands  []string      // FTP: answered with 550, as by vsftpd's cmds_denied
	KeyExchange     string        // SFTP: the only key exchange algorithm
	UserCA          ssh.PublicKey // SFTP: the signer of accepted user certificates
	AllowForwarding bool          // SFTP: act as a jump host to 127.0.0.1

	// The remaining fields apply only to in-process servers.

	ExtraNames      []string // added to every listing
	ImplicitTLS     bool     // FTPS: start TLS from the first byte
	RefuseRename    bool
	RefuseChmod     bool
	RefuseOverwrite bool   // FTP: RNTO and STOR fail if the file exists
	CompleteWith250 bool   // FTP: end transfers with 250, as z/OS does
	Certificate     []byte // FTPS: the certificate and its key as PEM, instead of the default ones
	MaxConnections  int    // FTP: reject further connections with 421
	TruncateLists   bool   // FTP: report, as Pure-FTPd does, that a listing is truncated

	// DeleteAfterDownload removes each file that a client reads, as a bank's mailbox does.
	DeleteAfterDownload bool

	// Basic SFTP has no extensions, and accepts passwords only by keyboard-interactive.
	// Basic FTP has no EPSV, SIZE or MDTM, and returns an unreachable address for PASV.
	Basic bool
}

// A Server serves one directory, which is also its login directory.
type Server struct {
	Kind Kind
	Dir  string
	// URL and ProxyURL refer to Dir, directly and through Proxy. They have a
	// user, no password and no trailing slash.
	URL, ProxyURL string
	Proxy         *Proxy

	User       string
	Password   string // empty for OpenSSH, which accepts only Identity
	Identity   string // SFTP: a private key that the server accepts
	KnownHosts string // SFTP: one of the server's two host keys
	CAFile     string // FTPS: the server's certificate

	config     Config
	root       string
	loginCount atomic.Int64
	closers    []func()
}

// Start starts a server and its proxy.
func Start(kind Kind, config Config) (*Server, error) {
	root, err := os.MkdirTemp("", "ffkit-server-")
	if err != nil {
		return nil, err
	}
	s := &Server{
		Kind: kind, Dir: filepath.Join(root, "files"), Proxy: NewProxy(),
		User: "tester", Password: "pw" + rand.Text(), config: config, root: root,
	}
	if err := s.start(); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the %s server: %w", kind, err), s.Close())
	}
	return s, nil
}

func (s *Server) start() error {
	if err := errors.Join(os.Chmod(s.root, 0o755), s.mkdirAll(s.Dir)); err != nil {
		return err
	}
	start := map[Kind]func() (direct, proxied string, err error){
		SFTP: s.startSFTP, FTP: s.startFTP, FTPS: s.startFTP,
		OpenSSH: s.startOpenSSH, Vsftpd: s.startVsftpd, VsftpdTLS: s.startVsftpd,
	}[s.Kind]
	if start == nil {
		return errors.New("unknown server kind")
	}
	direct, proxied, err := start()
	login := s.Kind.Scheme() + "://" + s.User + "@"
	s.URL, s.ProxyURL = login+direct+s.Dir, login+proxied+s.Dir
	return err
}

// WriteFile creates a file under Dir. It is world-writable, because the server may run as another user.
func (s *Server) WriteFile(name string, data []byte) error {
	name = filepath.Join(s.Dir, name)
	if err := s.mkdirAll(filepath.Dir(name)); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(name, data, 0o666), os.Chmod(name, 0o666))
}

func (s *Server) mkdirAll(dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	return errors.Join(s.mkdirAll(filepath.Dir(dir)), os.Mkdir(dir, 0o777), os.Chmod(dir, 0o777))
}

// LoginCount returns the number of login attempts at an in-process server.
func (s *Server) LoginCount() int { return int(s.loginCount.Load()) }

// Close stops the server and its proxy, and removes its files.
func (s *Server) Close() error {
	s.Proxy.Close()
	for _, stop := range s.closers {
		stop()
	}
	return os.RemoveAll(s.root)
}

// writeConfigFile writes a file that is not served, such as a key, and returns its path.
func (s *Server) writeConfigFile(name string, data []byte) (string, error) {
	name = filepath.Join(s.root, name)
	return name, os.WriteFile(name, data, 0o600)
}

const anyPort = "127.0.0.1:0"

// listenAndServe listens on a new port, and calls handle for each connection until the server is closed.
func (s *Server) listenAndServe(handle func(net.Conn)) (string, error) {
	listener, err := net.Listen("tcp", anyPort)
	if err != nil {
		return "", err
	}
	var sockets closerSet
	var goroutines sync.WaitGroup
	sockets.add(listener)
	goroutines.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			sockets.add(conn)
			goroutines.Go(func() {
				defer sockets.closeMember(conn)
				handle(conn)
			})
		}
	})
	s.closers = append(s.closers, func() {
		sockets.close()
		goroutines.Wait()
	})
	return listener.Addr().String(), nil
}

var errDiskFull = errors.New("no space left on device")

// allowsFileSize reports whether a file may grow to size.
func (c Config) allowsFileSize(size int64) bool { return c.MaxFileSize == 0 || size <= c.MaxFileSize }
