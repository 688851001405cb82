package testserver

import (
	"io"
	"net"
	"strconv"

	"golang.org/x/crypto/ssh"
)

// forwardChannel serves a direct-tcpip channel, as a jump host does. It connects only to 127.0.0.1.
func (s *Server) forwardChannel(newChannel ssh.NewChannel) {
	var request struct {
		Host       string
		Port       uint32
		OriginHost string
		OriginPort uint32
	}
	if !s.config.AllowForwarding || ssh.Unmarshal(newChannel.ExtraData(), &request) != nil || request.Host != "127.0.0.1" {
		_ = newChannel.Reject(ssh.Prohibited, "forwarding is disabled")
		return
	}
	conn, err := net.Dial("tcp", net.JoinHostPort(request.Host, strconv.Itoa(int(request.Port))))
	if err != nil {
		_ = newChannel.Reject(ssh.ConnectionFailed, err.Error())
		return
	}
	defer func() { _ = conn.Close() }()
	channel, requests, err := newChannel.Accept()
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	go func() {
		_, _ = io.Copy(channel, conn)
		_ = channel.Close()
	}()
	_, _ = io.Copy(conn, channel)
}
