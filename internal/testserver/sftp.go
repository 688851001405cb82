package testserver

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

func (s *Server) startSFTP() (direct, proxied string, err error) {
	keys, err := s.generateSSHKeys()
	if err != nil {
		return "", "", err
	}
	config := s.newSSHConfig(keys)
	if direct, err = s.listenAndServe(func(conn net.Conn) { s.serveSSH(conn, config) }); err != nil {
		return "", "", err
	}
	proxied, err = s.proxySSH(direct, keys)
	return direct, proxied, err
}

func (s *Server) newSSHConfig(keys sshKeys) *ssh.ServerConfig {
	authorize := func(conn ssh.ConnMetadata, isAuthenticated bool) (*ssh.Permissions, error) {
		if !isAuthenticated || conn.User() != s.User {
			return nil, errors.New("refused")
		}
		return &ssh.Permissions{}, nil
	}
	config := &ssh.ServerConfig{
		PublicKeyCallback: func(conn ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			if _, isCertificate := key.(*ssh.Certificate); isCertificate && s.config.UserCA != nil {
				checker := ssh.CertChecker{IsUserAuthority: func(authority ssh.PublicKey) bool {
					return bytes.Equal(authority.Marshal(), s.config.UserCA.Marshal())
				}}
				return checker.Authenticate(conn, key)
			}
			return authorize(conn, bytes.Equal(key.Marshal(), keys.user.PublicKey().Marshal()))
		},
	}
	if s.config.KeyExchange != "" {
		config.KeyExchanges = []string{s.config.KeyExchange}
	}
	if s.config.Basic {
		config.KeyboardInteractiveCallback = func(conn ssh.ConnMetadata, challenge ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
			answers, err := challenge("", "", []string{"Password: "}, []bool{false})
			return authorize(conn, err == nil && answers[0] == s.Password)
		}
	} else {
		config.PasswordCallback = func(conn ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
			return authorize(conn, string(password) == s.Password)
		}
	}
	config.AddHostKey(keys.trustedHost)
	config.AddHostKey(keys.otherHost)
	return config
}

func (s *Server) serveSSH(conn net.Conn, config *ssh.ServerConfig) {
	s.loginCount.Add(1)
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for newChannel := range channels {
		if newChannel.ChannelType() == "direct-tcpip" {
			go s.forwardChannel(newChannel)
			continue
		}
		channel, requests, err := newChannel.Accept()
		if err != nil {
			return
		}
		go func() {
			for request := range requests {
				_ = request.Reply(request.Type == "subsystem", nil)
			}
		}()
		var stream io.ReadWriteCloser = channel
		if s.config.Basic {
			stream = &extensionFilter{ReadWriteCloser: channel}
		}
		handler := sftpHandler{s.config}
		handlers := sftp.Handlers{FileGet: handler, FilePut: handler, FileCmd: handler, FileList: handler}
		server := sftp.NewRequestServer(stream, handlers, sftp.WithStartDirectory(s.Dir))
		_ = server.Serve() // returns when the connection closes; the error is irrelevant
		_ = server.Close()
	}
}

// An extensionFilter replaces the server's first packet, which lists its extensions, with one that lists none.
type extensionFilter struct {
	io.ReadWriteCloser
	sentVersion bool
}

func (w *extensionFilter) Write(p []byte) (int, error) {
	if w.sentVersion {
		return w.ReadWriteCloser.Write(p)
	}
	w.sentVersion = true
	const length, typeVersion, version = 5, 2, 3
	_, err := w.ReadWriteCloser.Write([]byte{0, 0, 0, length, typeVersion, 0, 0, 0, version})
	return len(p), err
}

// sftpHandler serves SFTP requests from the local file system.
type sftpHandler struct{ Config }

func (f sftpHandler) Fileread(r *sftp.Request) (io.ReaderAt, error) {
	file, err := os.Open(r.Filepath)
	f.finishDownload(r.Filepath)
	return file, err
}

func (f sftpHandler) Filewrite(r *sftp.Request) (io.WriterAt, error) {
	flags := os.O_WRONLY | os.O_CREATE
	if r.Pflags().Trunc {
		flags |= os.O_TRUNC
	}
	if r.Pflags().Excl {
		flags |= os.O_EXCL
	}
	file, err := os.OpenFile(r.Filepath, flags, 0o644)
	return limitedFile{file, f.Config}, err
}

type limitedFile struct {
	*os.File
	config Config
}

func (f limitedFile) WriteAt(p []byte, offset int64) (int, error) {
	if !f.config.allowsFileSize(offset + int64(len(p))) {
		return 0, errDiskFull
	}
	return f.File.WriteAt(p, offset)
}

func (f sftpHandler) Filecmd(r *sftp.Request) error {
	switch r.Method {
	case "Setstat":
		if f.RefuseChmod || !r.AttrFlags().Permissions {
			return sftp.ErrSSHFxPermissionDenied
		}
		return os.Chmod(r.Filepath, r.Attributes().FileMode().Perm())
	case "Rename":
		if _, err := os.Lstat(r.Target); err == nil {
			return fs.ErrExist
		}
		return f.PosixRename(r)
	case "Mkdir":
		return os.Mkdir(r.Filepath, 0o755)
	case "Remove", "Rmdir":
		return os.Remove(r.Filepath)
	}
	return sftp.ErrSSHFxOpUnsupported
}

func (f sftpHandler) PosixRename(r *sftp.Request) error {
	if f.RefuseRename {
		return sftp.ErrSSHFxPermissionDenied
	}
	return os.Rename(r.Filepath, r.Target)
}

func (f sftpHandler) Filelist(r *sftp.Request) (sftp.ListerAt, error) {
	if r.Method != "List" {
		info, err := os.Stat(r.Filepath)
		return fileInfoList{info}, err
	}
	entries, err := os.ReadDir(r.Filepath)
	var infos fileInfoList
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	if len(infos) > 0 {
		for _, name := range f.ExtraNames {
			infos = append(infos, renamedFileInfo{infos[0], name})
		}
	}
	return infos, err
}

type renamedFileInfo struct {
	fs.FileInfo
	name string
}

func (r renamedFileInfo) Name() string { return r.name }

type fileInfoList []fs.FileInfo

func (l fileInfoList) ListAt(page []fs.FileInfo, offset int64) (int, error) {
	if offset >= int64(len(l)) {
		return 0, io.EOF
	}
	return copy(page, l[offset:]), nil
}
