package testserver

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

func (s *Server) startFTP() (direct, proxied string, err error) {
	var tlsConfig *tls.Config
	if s.Kind == FTPS {
		pem, err := s.createCertificate()
		if err != nil {
			return "", "", err
		}
		pair, err := tls.X509KeyPair(pem, pem)
		if err != nil {
			return "", "", err
		}
		tlsConfig = &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	var sessions atomic.Int64
	listen := func(behindProxy bool) (string, error) {
		return s.listenAndServe(func(conn net.Conn) {
			defer sessions.Add(-1)
			if s.config.ImplicitTLS {
				conn = tls.Server(conn, tlsConfig)
			}
			session := &ftpSession{server: s, conn: conn, tlsConfig: tlsConfig, behindProxy: behindProxy, dir: s.Dir}
			if n, limit := sessions.Add(1), int64(s.config.MaxConnections); limit > 0 && n > limit {
				session.sendReply("421 Too many connections")
				return
			}
			session.run()
		})
	}
	if direct, err = listen(false); err != nil {
		return "", "", err
	}
	// Sessions on this second port also route their data connections through the proxy.
	backendAddress, err := listen(true)
	if err != nil {
		return "", "", err
	}
	proxied, err = s.Proxy.Forward(anyPort, backendAddress)
	return direct, proxied, err
}

// An ftpSession implements the subset of FTP that the client uses, with vsftpd's behaviour.
type ftpSession struct {
	server      *Server
	conn        net.Conn
	reader      *bufio.Reader
	tlsConfig   *tls.Config
	behindProxy bool

	user, dir, renameFrom string
	loggedIn              bool
	offset                int64
	passiveListener       *net.TCPListener
}

func (f *ftpSession) sendReply(reply string) {
	_, _ = io.WriteString(f.conn, reply+"\r\n") // the next read reports a failure
}

func (f *ftpSession) run() {
	defer f.closePassive()
	f.reader = bufio.NewReader(f.conn)
	f.sendReply("220 Ready")
	for {
		line, err := f.reader.ReadString('\n')
		if err != nil {
			return
		}
		verb, arg, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		switch {
		case verb == "AUTH" && f.tlsConfig != nil:
			f.sendReply("234 Go ahead")
			f.conn = tls.Server(f.conn, f.tlsConfig)
			f.reader = bufio.NewReader(f.conn)
		case f.loggedIn:
			f.sendReply(f.handleCommand(verb, arg))
		default:
			f.sendReply(f.handleLogin(verb, arg))
		}
	}
}

func (f *ftpSession) handleLogin(verb, arg string) string {
	switch verb {
	case "USER":
		f.server.loginCount.Add(1)
		f.user = arg
		return "331 Password, please"
	case "PASS":
		f.loggedIn = f.user == f.server.User && arg == f.server.Password
		if f.loggedIn {
			return "230 Welcome"
		}
		// Echoing the password lets tests detect a client that leaks it into a message.
		return "530 Wrong password " + arg
	}
	return "530 Log in first"
}

func (f *ftpSession) handleCommand(verb, arg string) string {
	config, name := f.server.config, arg
	if !filepath.IsAbs(name) {
		name = filepath.Join(f.dir, arg)
	}
	if config.Basic && (verb == "FEAT" || verb == "EPSV" || verb == "SIZE" || verb == "MDTM") {
		verb = ""
	}
	if slices.Contains(config.DeniedCommands, verb) {
		return "550 Permission denied"
	}
	if config.RefuseOverwrite && (verb == "RNTO" || verb == "STOR") {
		if _, err := os.Lstat(name); err == nil {
			return "550 Cannot create a file when that file already exists"
		}
	}
	switch verb {
	case "SITE":
		return f.changeMode(arg)
	case "FEAT":
		return "211-Features\r\n MDTM\r\n SIZE\r\n211 End"
	case "TYPE", "NOOP", "PBSZ", "PROT":
		return "200 Fine"
	case "PWD":
		return `257 "` + f.dir + `"`
	case "CWD":
		if info, err := os.Stat(name); err != nil || !info.IsDir() {
			return "550 No such directory"
		}
		f.dir = name
		return "250 Done"
	case "SIZE", "MDTM":
		info, err := os.Stat(name)
		if err != nil || info.IsDir() {
			return "550 No such file"
		} else if verb == "SIZE" {
			return fmt.Sprint("213 ", info.Size())
		}
		return "213 " + info.ModTime().UTC().Format("20060102150405")
	case "MKD":
		return formatReply("257 Made", os.Mkdir(name, 0o755))
	case "DELE":
		return formatReply("250 Done", os.Remove(name))
	case "RNFR":
		f.renameFrom = name
		return "350 Go on"
	case "RNTO":
		if config.RefuseRename {
			return "550 Permission denied"
		}
		return formatReply("250 Done", os.Rename(f.renameFrom, name))
	case "REST":
		offset, err := strconv.ParseInt(arg, 10, 64)
		f.offset = offset
		return formatReply("350 Go on", err)
	case "EPSV", "PASV":
		return f.listenPassive(verb)
	case "NLST", "LIST":
		return f.sendListing(arg, verb == "LIST")
	case "RETR":
		return f.sendFile(name)
	case "STOR":
		return f.receiveFile(name)
	}
	return "502 Not implemented"
}

// changeMode handles SITE CHMOD MODE NAME.
func (f *ftpSession) changeMode(arg string) string {
	modeText, name, _ := strings.Cut(strings.TrimPrefix(arg, "CHMOD "), " ")
	mode, err := strconv.ParseUint(modeText, 8, 9)
	if err != nil || f.server.config.RefuseChmod {
		return "500 Unknown SITE command"
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(f.dir, name)
	}
	return formatReply("200 Done", os.Chmod(name, os.FileMode(mode)))
}

func formatReply(success string, err error) string {
	if err != nil {
		return "550 " + err.Error()
	}
	return success
}

func (f *ftpSession) listenPassive(verb string) string {
	f.closePassive()
	listener, err := net.Listen("tcp", anyPort)
	if err != nil {
		return "425 " + err.Error()
	}
	f.passiveListener = listener.(*net.TCPListener)
	address := listener.Addr().String()
	if f.behindProxy {
		if address, err = f.server.Proxy.startListener(anyPort, address, true); err != nil {
			return "425 " + err.Error()
		}
	}
	port := netip.MustParseAddrPort(address).Port()
	if verb == "EPSV" {
		return fmt.Sprintf("229 Passive (|||%d|)", port)
	}
	// Nothing listens on this address.
	return fmt.Sprintf("227 Passive (127,0,0,3,%d,%d)", port>>8, port&0xff)
}

func (f *ftpSession) closePassive() {
	if f.passiveListener != nil {
		_ = f.passiveListener.Close()
		f.passiveListener = nil
	}
}

const transferCompleteReply = "226 Done"

// runTransfer calls copyData with the data connection, and returns the final reply.
func (f *ftpSession) runTransfer(copyData func(net.Conn) error) string {
	if f.passiveListener == nil {
		return "425 Use PASV first"
	}
	defer f.closePassive()
	_ = f.passiveListener.SetDeadline(time.Now().Add(2 * time.Second)) // the client has already connected
	data, err := f.passiveListener.Accept()
	if err != nil {
		return "425 " + err.Error()
	}
	defer func() { _ = data.Close() }()
	f.sendReply("150 Opening")
	if f.tlsConfig != nil {
		tlsConn := tls.Server(data, f.tlsConfig)
		data = tlsConn
		if tlsConn.Handshake() != nil || !tlsConn.ConnectionState().DidResume {
			return "522 The session must be reused"
		}
	}
	if err := copyData(data); errors.Is(err, errDiskFull) {
		return "552 " + err.Error()
	} else if err != nil {
		return "426 " + err.Error()
	}
	if f.server.config.CompleteWith250 {
		return "250 Transfer completed successfully"
	}
	return transferCompleteReply
}

// sendListing handles LIST and NLST. arg is empty, -a or the name of one file.
func (f *ftpSession) sendListing(arg string, isLongFormat bool) string {
	entries, err := os.ReadDir(f.dir)
	if err != nil {
		return formatReply("", err)
	}
	var text strings.Builder
	for _, entry := range entries {
		info, err := entry.Info()
		isSelected := arg == "-a" || arg == entry.Name() || arg == "" && entry.Name()[0] != '.'
		if err != nil || !isSelected {
			continue
		}
		if isLongFormat {
			fmt.Fprintf(&text, "%v 1 ftp ftp %d Jan 02 2006 ", info.Mode(), info.Size())
		}
		text.WriteString(entry.Name() + "\r\n")
	}
	for _, name := range f.server.config.ExtraNames {
		text.WriteString(name + "\r\n")
	}
	reply := f.runTransfer(func(data net.Conn) error {
		_, err := io.WriteString(data, text.String())
		return err
	})
	if reply == transferCompleteReply && f.server.config.TruncateLists {
		return fmt.Sprintf("226 Output truncated to %d matches", len(entries))
	}
	return reply
}

func (f *ftpSession) sendFile(name string) string {
	offset := f.offset
	f.offset = 0
	return f.transferFile(name, os.O_RDONLY, func(file *os.File, data net.Conn) error {
		if _, err := file.Seek(offset, io.SeekStart); err != nil {
			return err
		}
		_, err := io.Copy(data, file)
		f.server.config.finishDownload(name)
		return err
	})
}

func (f *ftpSession) receiveFile(name string) string {
	return f.transferFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, func(file *os.File, data net.Conn) error {
		var source io.Reader = data
		if limit := f.server.config.MaxFileSize; limit > 0 {
			source = io.LimitReader(data, limit+1)
		}
		n, err := io.Copy(file, source)
		if !f.server.config.allowsFileSize(n) {
			return errDiskFull
		}
		return err
	})
}

func (f *ftpSession) transferFile(name string, flag int, copyData func(*os.File, net.Conn) error) string {
	file, err := os.OpenFile(name, flag, 0o644)
	if err != nil {
		return formatReply("", err)
	}
	defer func() { _ = file.Close() }()
	return f.runTransfer(func(data net.Conn) error { return copyData(file, data) })
}
