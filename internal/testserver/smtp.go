package testserver

import (
	"cmp"
	"crypto/rand"
	"crypto/tls"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/textproto"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// UnknownRecipient is the address that every test mail server rejects.
const UnknownRecipient = "nobody@example.org"

// SMTPConfig selects a mail server's requirements and faults. The zero value accepts any mail without TLS.
type SMTPConfig struct {
	// TLS is empty, "starttls" or "implicit". If it is set, the server requires TLS and authentication.
	TLS string
	// Silent makes the server read a message and never reply.
	Silent bool
	// Mechanisms is the AUTH list of a server with TLS, by default "PLAIN". Only PLAIN and LOGIN succeed.
	Mechanisms string
}

// An SMTP is a mail server that stores the messages that it receives.
type SMTP struct {
	Addr           string
	User, Password string
	CAFile         string // the server's certificate, if it has TLS

	config    SMTPConfig
	server    *Server // its Dir has one file per message
	saveMutex sync.Mutex
}

//go:embed smtpd.py
var aiosmtpdProgram []byte

// UsesExternalServers reports whether tests must also run against external server programs.
func UsesExternalServers() bool { return slices.Contains(ListKinds(), OpenSSH) }

// StartSMTP starts a mail server: aiosmtpd if isExternal is set, and otherwise an in-process one.
func StartSMTP(isExternal bool) (*SMTP, error) { return SMTPConfig{}.Start(isExternal) }

// Start is StartSMTP for a server of this configuration.
func (c SMTPConfig) Start(isExternal bool) (*SMTP, error) {
	c.Mechanisms = cmp.Or(c.Mechanisms, "PLAIN")
	root, err := os.MkdirTemp("", "ffkit-server-")
	if err != nil {
		return nil, err
	}
	s := &SMTP{User: "tester", Password: "pw" + rand.Text(), config: c, server: &Server{root: root, Dir: filepath.Join(root, "mail"), Proxy: NewProxy()}}
	if err := s.start(isExternal); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the mail server: %w", err), s.Close())
	}
	return s, nil
}

func (s *SMTP) start(isExternal bool) error {
	var pair []byte
	err := os.Mkdir(s.server.Dir, 0o700)
	if err == nil && s.config.TLS != "" {
		pair, err = s.server.createCertificate()
		s.CAFile = s.server.CAFile
	}
	if err != nil {
		return err
	}
	if isExternal {
		return s.startAiosmtpd(pair)
	}
	tlsConfig := &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		certificate, err := tls.X509KeyPair(pair, pair)
		return &certificate, err
	}}
	s.Addr, err = s.server.listenAndServe(func(conn net.Conn) { s.serveConnection(conn, tlsConfig) })
	return err
}

func (s *SMTP) startAiosmtpd(pair []byte) error {
	program, programErr := s.server.writeConfigFile("smtpd.py", aiosmtpdProgram)
	pairFile, pairErr := s.server.writeConfigFile("server.pem", pair)
	port, err := s.server.reservePorts(0)
	if err = errors.Join(programErr, pairErr, err); err != nil {
		return err
	}
	s.Addr = formatLoopbackAddress(port)
	// Debian's packages are for Debian's Python, which need not be first on PATH.
	return s.server.startProcess(s.Addr, nil, "/usr/bin/python3", program, strconv.Itoa(port), s.server.Dir,
		s.config.TLS, pairFile, s.User, s.Password, UnknownRecipient, strconv.FormatBool(s.config.Silent), s.config.Mechanisms)
}

// serveConnection runs one SMTP session.
func (s *SMTP) serveConnection(conn net.Conn, tlsConfig *tls.Config) {
	isEncrypted, isAuthenticated := s.config.TLS == "implicit", s.config.TLS == ""
	if isEncrypted {
		conn = tls.Server(conn, tlsConfig)
	}
	text := textproto.NewConn(conn)
	var recipients []string
	for reply := "220 ready"; text.PrintfLine("%s", reply) == nil && reply != "221 bye"; {
		if reply == "220 start TLS" {
			text = textproto.NewConn(tls.Server(conn, tlsConfig))
			isEncrypted = true
		}
		line, err := text.ReadLine()
		if err != nil {
			return
		}
		verb, rest, _ := strings.Cut(line, " ")
		_, address, _ := strings.Cut(rest, "<")
		address, _, _ = strings.Cut(address, ">")
		reply = "250 done"
		switch {
		case verb == "EHLO" && isEncrypted:
			reply = "250-example.org\r\n250 AUTH " + s.config.Mechanisms
		case verb == "EHLO" && !isAuthenticated:
			reply = "250-example.org\r\n250 STARTTLS"
		case verb == "STARTTLS":
			reply = "220 start TLS"
		case verb == "AUTH":
			reply = "235 welcome"
			isAuthenticated = isEncrypted && s.authenticate(text, rest)
			if !isAuthenticated {
				reply = "535 wrong password"
			}
		case verb == "QUIT":
			reply = "221 bye"
		case verb == "MAIL" && !isAuthenticated:
			reply = "530 log in first"
		case verb == "MAIL":
			recipients = nil
		case verb == "RCPT" && address == UnknownRecipient:
			reply = "550 no such user"
		case verb == "RCPT":
			recipients = append(recipients, address)
		case verb == "DATA":
			if s.receiveMessage(text, recipients) != nil {
				return
			}
		}
	}
}

// authenticate handles an AUTH command with the given arguments.
func (s *SMTP) authenticate(text *textproto.Conn, arguments string) bool {
	encode := func(value string) string { return base64.StdEncoding.EncodeToString([]byte(value)) }
	prompt := func(label string) string {
		_ = text.PrintfLine("334 %s", encode(label)) // the read reports a failure
		answer, _ := text.ReadLine()
		return answer
	}
	mechanism, _, _ := strings.Cut(arguments, " ")
	switch {
	case !slices.Contains(strings.Fields(s.config.Mechanisms), mechanism):
		return false
	case mechanism == "LOGIN":
		user, password := prompt("Username:"), prompt("Password:")
		return user == encode(s.User) && password == encode(s.Password)
	}
	return arguments == "PLAIN "+encode("\x00"+s.User+"\x00"+s.Password)
}

func (s *SMTP) receiveMessage(text *textproto.Conn, recipients []string) error {
	_ = text.PrintfLine("354 go ahead") // the read reports a failure
	message, err := text.ReadDotBytes()
	if err != nil {
		return err
	}
	if s.config.Silent {
		_, _ = io.Copy(io.Discard, text.R)
		return io.EOF
	}
	s.saveMutex.Lock()
	defer s.saveMutex.Unlock()
	tempPath, err := s.server.writeConfigFile("part", fmt.Appendf(nil, "Envelope-To: %s\n%s", strings.Join(recipients, ", "), message))
	if err != nil {
		return err
	}
	return os.Rename(tempPath, fmt.Sprintf("%s/%06d", s.server.Dir, len(s.ReadMessages())))
}

// ReadMessages returns the accepted messages, oldest first. Lines end in LF, and each message
// starts with an added header, Envelope-To.
func (s *SMTP) ReadMessages() (messages []string) {
	entries, _ := os.ReadDir(s.server.Dir)
	for _, entry := range entries {
		message, _ := os.ReadFile(filepath.Join(s.server.Dir, entry.Name()))
		messages = append(messages, string(message))
	}
	return messages
}

// Close stops the server and removes its files.
func (s *SMTP) Close() error { return s.server.Close() }
