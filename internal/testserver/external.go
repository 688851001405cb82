package testserver

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	// With TLS a proxy cannot rewrite the data port that vsftpd announces, so it
	// listens on the same ports of another loopback address.
	vsftpdProxyHost = "127.0.0.2"
	vsftpdDataPorts = 48
)

// reservePorts returns the first of n+1 consecutive free ports, below the ephemeral range. A listener on
// the preceding port reserves the block against other tests.
func (s *Server) reservePorts(n int) (int, error) {
	const minPort, blockSize, blockCount = 20000, 64, 180
	var err error
	for range blockCount {
		base := minPort + blockSize*rand.IntN(blockCount)
		var reservation net.Listener
		if reservation, err = net.Listen("tcp", formatLoopbackAddress(base)); err != nil {
			continue
		}
		s.closers = append(s.closers, func() { _ = reservation.Close() })
		for i := 0; i <= n && err == nil; i++ {
			var probe net.Listener
			if probe, err = net.Listen("tcp", formatLoopbackAddress(base+1+i)); err == nil {
				err = probe.Close()
			}
		}
		if err == nil {
			return base + 1, nil
		}
	}
	return 0, err
}

func formatLoopbackAddress(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func (s *Server) startOpenSSH() (direct, proxied string, err error) {
	currentUser, err := user.Current()
	if err != nil {
		return "", "", err
	}
	s.User, s.Password = currentUser.Username, ""
	if os.Geteuid() == 0 {
		if err := os.MkdirAll("/run/sshd", 0o755); err != nil {
			return "", "", err
		}
	}
	keys, err := s.generateSSHKeys()
	if err != nil {
		return "", "", err
	}
	authorized, err := s.writeConfigFile("authorized_keys", ssh.MarshalAuthorizedKey(keys.user.PublicKey()))
	if err != nil {
		return "", "", err
	}
	port, err := s.reservePorts(0)
	if err != nil {
		return "", "", err
	}
	direct = formatLoopbackAddress(port)
	overrides, err := s.formatSSHDOverrides()
	if err != nil {
		return "", "", err
	}
	config, err := s.writeConfigFile("sshd_config", fmt.Appendf(overrides, `ListenAddress %s
HostKey %s
HostKey %s
AuthorizedKeysFile %s
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
DisableForwarding yes
PermitUserRC no
Subsystem sftp internal-sftp
ForceCommand internal-sftp -d %s
`, direct, keys.trustedHost.file, keys.otherHost.file, authorized, s.Dir))
	if err != nil {
		return "", "", err
	}
	if err := s.startProcess(direct, nil, "sshd", "-D", "-e", "-f", config); err != nil {
		return "", "", err
	}
	proxied, err = s.proxySSH(direct, keys)
	return direct, proxied, err
}

// formatSSHDOverrides returns the lines for Config. They must come first, as sshd uses a keyword's first value.
func (s *Server) formatSSHDOverrides() (lines []byte, err error) {
	if s.config.KeyExchange != "" {
		lines = fmt.Appendf(lines, "KexAlgorithms %s\n", s.config.KeyExchange)
	}
	if s.config.AllowForwarding {
		lines = append(lines, "DisableForwarding no\nPermitOpen 127.0.0.1:*\n"...)
	}
	if s.config.UserCA == nil {
		return lines, nil
	}
	file, err := s.writeConfigFile("user_ca.pub", ssh.MarshalAuthorizedKey(s.config.UserCA))
	return fmt.Appendf(lines, "TrustedUserCAKeys %s\n", file), err
}

func (s *Server) startVsftpd() (direct, proxied string, err error) {
	account, credential, err := findUnprivilegedAccount()
	if err != nil {
		return "", "", err
	}
	port, err := s.reservePorts(vsftpdDataPorts)
	if err != nil {
		return "", "", err
	}
	// Only the anonymous user needs no system account. A password list still authenticates it.
	s.User = "ftp"
	files := map[string][]byte{"passwords": []byte(s.Password + "\n")}
	config := fmt.Sprintf(`listen=YES
listen_address=127.0.0.1
listen_port=%d
pasv_min_port=%d
pasv_max_port=%d
background=NO
run_as_launching_user=YES
seccomp_sandbox=NO
ftp_username=%s
anonymous_enable=YES
anon_root=%s
secure_email_list_enable=YES
email_password_file=%s/passwords
delay_failed_login=0
write_enable=YES
anon_upload_enable=YES
anon_mkdir_write_enable=YES
anon_other_write_enable=YES
anon_world_readable_only=NO
anon_umask=022
`, port, port+1, port+vsftpdDataPorts, account, s.Dir, s.root)
	if s.config.DeniedCommands != nil {
		config += "cmds_denied=" + strings.Join(s.config.DeniedCommands, ",") + "\n"
	}
	if s.Kind == VsftpdTLS {
		if files["server.pem"], err = s.createCertificate(); err != nil {
			return "", "", err
		}
		config += fmt.Sprintf(`ssl_enable=YES
allow_anon_ssl=YES
force_anon_logins_ssl=YES
force_anon_data_ssl=YES
rsa_cert_file=%s/server.pem
`, s.root)
	}
	files["vsftpd.conf"] = []byte(config)
	for name, data := range files {
		name, err := s.writeConfigFile(name, data)
		if err == nil && credential != nil {
			err = os.Chown(name, int(credential.Uid), int(credential.Gid))
		}
		if err != nil {
			return "", "", err
		}
	}
	for p := port + vsftpdDataPorts; p >= port; p-- {
		direct = formatLoopbackAddress(p)
		if proxied, err = s.Proxy.Forward(net.JoinHostPort(vsftpdProxyHost, strconv.Itoa(p)), direct); err != nil {
			return "", "", err
		}
	}
	return direct, proxied, s.startProcess(direct, credential, "vsftpd", filepath.Join(s.root, "vsftpd.conf"))
}

// findUnprivilegedAccount returns the account to run vsftpd as, since this configuration disables its
// sandbox. The credential is nil if that is the current account.
func findUnprivilegedAccount() (string, *syscall.Credential, error) {
	if os.Geteuid() != 0 {
		currentUser, err := user.Current()
		if err != nil {
			return "", nil, err
		}
		return currentUser.Username, nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return "", nil, err
	}
	uid, uidErr := strconv.ParseUint(nobody.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(nobody.Gid, 10, 32)
	return nobody.Username, &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}

// startProcess runs a server program until Close, and waits for it to listen on address.
func (s *Server) startProcess(address string, credential *syscall.Credential, program string, args ...string) error {
	path, err := exec.LookPath(program)
	if err != nil {
		if path, err = exec.LookPath("/usr/sbin/" + program); err != nil {
			return fmt.Errorf("%s is not installed: %w", program, err)
		}
	}
	log, err := os.Create(filepath.Join(s.root, "log"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	script := `exec "$@"`
	if s.config.MaxFileSize > 0 {
		script = fmt.Sprintf("trap '' XFSZ; ulimit -f %d; %s", s.config.MaxFileSize/512, script)
	}
	cmd := exec.Command("/bin/sh", append([]string{"-c", script, "sh", path}, args...)...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: credential}
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the log has the reason
		close(exited)
	}()
	s.closers = append(s.closers, func() {
		select {
		case <-exited:
		default:
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			<-exited
		}
	})
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); {
		if conn, err := net.Dial("tcp", address); err == nil {
			return conn.Close()
		}
		select {
		case <-exited:
			deadline = time.Time{}
		case <-time.After(5 * time.Millisecond):
		}
	}
	logText, _ := os.ReadFile(log.Name())
	return fmt.Errorf("%s did not start listening: %s", program, logText)
}
