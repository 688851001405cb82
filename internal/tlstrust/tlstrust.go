// Package tlstrust builds a TLS client configuration from a file of trusted certificates.
package tlstrust

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// NewConfig returns a configuration that verifies host against the PEM certificates in caFile,
// or against the system's roots if caFile is empty.
//
// A server certificate with no subject alternative name matches no host. It is accepted only if
// caFile contains that exact certificate.
func NewConfig(host, caFile string) (*tls.Config, error) {
	config := &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12}
	if caFile == "" {
		return config, nil
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		// Not wrapped, because callers interpret fs.ErrNotExist as a missing remote file.
		return nil, fmt.Errorf("cannot read the CA file: %s", err.Error())
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s contains no PEM certificate", caFile)
	}
	// VerifyConnection replaces the built-in verification, and also runs for resumed sessions.
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		err := verifyChain(state.PeerCertificates, host, roots)
		if err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
	return config, nil
}

// verifyChain requires a non-empty chain, which crypto/tls guarantees to a client.
func verifyChain(chain []*x509.Certificate, host string, roots *x509.CertPool) error {
	leaf, intermediates := chain[0], x509.NewCertPool()
	for _, certificate := range chain[1:] {
		intermediates.AddCert(certificate)
	}
	verified, err := leaf.Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates})
	if err != nil {
		return err
	}
	isPinned := len(verified[0]) == 1 // the leaf itself is in roots
	if isPinned && len(leaf.DNSNames) == 0 && len(leaf.IPAddresses) == 0 {
		return nil
	}
	return leaf.VerifyHostname(host)
}
