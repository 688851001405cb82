package ftp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// loadSigners returns Options.Identity, then the configured keys, the agent's and the default ones,
// each after its certificates. Only Options.Identity must be readable.
func (l *sshLogin) loadSigners(ctx context.Context) ([]ssh.Signer, error) {
	agentKeys := l.getAgentSigners(ctx)
	var signers []ssh.Signer
	certificateFiles := l.config.expandPaths(slices.Concat(l.config.settings["certificatefile"]...))
	addIdentity := func(file string) error {
		keys, err := l.loadIdentity(file, agentKeys)
		signers = append(signers, keys...)
		certificateFiles = append(certificateFiles, strings.TrimSuffix(file, ".pub")+"-cert.pub")
		return err
	}
	if l.opts.Identity != "" {
		if err := addIdentity(l.opts.Identity); err != nil {
			// Not wrapped: a missing key must not be mistaken for a missing remote file.
			return nil, fmt.Errorf("cannot use %s as a private key: %s", l.opts.Identity, err.Error())
		}
	}
	configured := l.config.expandPaths(slices.Concat(l.config.settings["identityfile"]...))
	for _, file := range configured {
		_ = addIdentity(file)
	}
	if !l.config.isEnabled("identitiesonly") {
		signers = append(signers, agentKeys...)
	}
	if len(configured) == 0 {
		for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
			_ = addIdentity(getHomePath(".ssh/" + name))
		}
	}
	return removeDuplicateSigners(addCertificates(signers, agentKeys, certificateFiles)), nil
}

// loadIdentity returns the private key in file. If file is a public key, is encrypted, or exists only
// with the suffix .pub, it returns the matching key of the agent instead.
func (l *sshLogin) loadIdentity(file string, agentKeys []ssh.Signer) ([]ssh.Signer, error) {
	pem, err := os.ReadFile(file)
	if err == nil {
		var signer ssh.Signer
		signer, err = ssh.ParsePrivateKey(pem)
		if err == nil {
			return []ssh.Signer{signer}, nil
		}
	}
	publicKey := cmp.Or(readPublicKey(file), readPublicKey(file+".pub"))
	encrypted, isEncrypted := errors.AsType[*ssh.PassphraseMissingError](err)
	if isEncrypted {
		l.encryptedKeyPath = cmp.Or(l.encryptedKeyPath, file)
		publicKey = cmp.Or(encrypted.PublicKey, publicKey)
		if publicKey == nil {
			return agentKeys, nil // the PEM format encrypts the public key too, so any agent key may match
		}
	}
	if publicKey == nil {
		return nil, err
	}
	return findSigners(agentKeys, publicKey), nil
}

// readPublicKey returns nil unless file has a public key or a certificate.
func readPublicKey(file string) ssh.PublicKey {
	text, _ := os.ReadFile(file)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	return key
}

func findSigners(signers []ssh.Signer, key ssh.PublicKey) []ssh.Signer {
	return slices.DeleteFunc(slices.Clone(signers), func(signer ssh.Signer) bool {
		return !bytes.Equal(signer.PublicKey().Marshal(), key.Marshal())
	})
}

// addCertificates inserts each certificate of files before its key in signers. One whose key only
// the agent has goes last.
func addCertificates(signers, agentKeys []ssh.Signer, files []string) []ssh.Signer {
	for _, file := range files {
		certificate, isCertificate := readPublicKey(file).(*ssh.Certificate)
		if !isCertificate {
			continue
		}
		keys := findSigners(slices.Concat(signers, agentKeys), certificate.Key)
		if len(keys) == 0 {
			signers = append(signers, findSigners(agentKeys, certificate)...)
			continue
		}
		certified, err := ssh.NewCertSigner(certificate, keys[0])
		if err != nil {
			continue
		}
		index := slices.Index(signers, keys[0])
		if index < 0 {
			index = len(signers)
		}
		signers = slices.Insert(signers, index, certified)
	}
	return signers
}

// removeDuplicateSigners keeps the first signer of each key, because each offer counts towards the server's MaxAuthTries.
func removeDuplicateSigners(signers []ssh.Signer) (unique []ssh.Signer) {
	for _, signer := range signers {
		if len(findSigners(unique, signer.PublicKey())) == 0 {
			unique = append(unique, signer)
		}
	}
	return unique
}

// getAgentSigners returns the agent's keys, which work until ctx is done.
func (l *sshLogin) getAgentSigners(ctx context.Context) []ssh.Signer {
	socket := cmp.Or(l.config.getValue("identityagent"), "SSH_AUTH_SOCK")
	switch {
	case socket == "none":
		return nil
	case socket == "SSH_AUTH_SOCK" || strings.HasPrefix(socket, "$") && !strings.HasPrefix(socket, "${"):
		socket = os.Getenv(strings.TrimPrefix(socket, "$"))
	default:
		socket = l.config.expandPaths([]string{socket})[0]
	}
	if socket == "" {
		return nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	signers, _ := agent.NewClient(conn).Signers() // a broken agent has no keys
	return signers
}
