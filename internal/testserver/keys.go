package testserver

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

type sshKey struct {
	ssh.Signer
	file string
}

// sshKeys has two host keys. Clients trust only the one that x/crypto/ssh does not prefer, so a client
// that does not restrict the host key algorithms gets a false mismatch.
type sshKeys struct {
	user, trustedHost, otherHost sshKey
}

func (s *Server) generateSSHKeys() (keys sshKeys, err error) {
	generateEd25519 := func() (crypto.Signer, error) {
		_, key, err := ed25519.GenerateKey(rand.Reader)
		return key, err
	}
	generateECDSA := func() (crypto.Signer, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) }
	if keys.user, err = s.generateSSHKey("identity", generateEd25519); err != nil {
		return keys, err
	}
	s.Identity = keys.user.file
	if keys.trustedHost, err = s.generateSSHKey("host_ed25519", generateEd25519); err != nil {
		return keys, err
	}
	keys.otherHost, err = s.generateSSHKey("host_ecdsa", generateECDSA)
	return keys, err
}

func (s *Server) generateSSHKey(name string, generate func() (crypto.Signer, error)) (key sshKey, err error) {
	private, err := generate()
	if err != nil {
		return key, err
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return key, err
	}
	if key.Signer, err = ssh.NewSignerFromSigner(private); err != nil {
		return key, err
	}
	key.file, err = s.writeConfigFile(name, pem.EncodeToMemory(block))
	return key, err
}

// proxySSH forwards a proxy port to the SSH server at direct, and writes a known_hosts file for both addresses.
func (s *Server) proxySSH(direct string, keys sshKeys) (proxied string, err error) {
	if proxied, err = s.Proxy.Forward(anyPort, direct); err != nil {
		return "", err
	}
	line := knownhosts.Line([]string{direct, proxied}, keys.trustedHost.PublicKey())
	s.KnownHosts, err = s.writeConfigFile("known_hosts", []byte(line+"\n"))
	return proxied, err
}

// getCertificate returns a self-signed certificate for loopback and its key, as PEM.
// The result is cached, because generating an RSA key is slow.
var getCertificate = sync.OnceValues(func() (pair struct{ cert, key []byte }, err error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return pair, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "ffkit test server"},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(24 * time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.ParseIP(vsftpdProxyHost)},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	pair.cert = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	pair.key = pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	return pair, err
})

// createCertificate writes CAFile, and returns the certificate followed by its key.
func (s *Server) createCertificate() ([]byte, error) {
	if s.config.Certificate != nil {
		return s.config.Certificate, nil
	}
	pair, err := getCertificate()
	if err != nil {
		return nil, err
	}
	s.CAFile, err = s.writeConfigFile("ca.pem", pair.cert)
	return []byte(string(pair.cert) + string(pair.key)), err
}
