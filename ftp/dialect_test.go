package ftp_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ffkit/ffkit/internal/storage"
	"github.com/ffkit/ffkit/internal/testserver"
)

// checkBasicOperations uploads, overwrites, lists and downloads files.
func checkBasicOperations(f *fixture, expectsSizes bool) {
	c := f.newClient()
	for _, size := range []int{10, 100_000} {
		data := makeRandomBytes(size)
		for _, name := range []string{"in/a.csv", "in/b [1].csv"} {
			requireNoError(f.T, f.uploadFile(c, name, data))
			f.assertDownload(c, f.getURL(name), data)
		}
		infos, err := c.List(f.Context(), f.getURL("in"), func(string) bool { return true }, 0)
		if err != nil || len(infos) != 2 || expectsSizes && (infos[0].Size() != int64(size) || infos[1].Size() != int64(size)) {
			f.Fatalf("List returned %v, %v; expected 2 files of %d bytes", infos, err, size)
		}
	}
	f.assertGlob(c, "*/*.csv", "in/a.csv", "in/b [1].csv")
	f.assertFileNames("in/a.csv", "in/b [1].csv")
	if _, err := c.Stat(f.Context(), f.getURL("in/missing")); !errors.Is(err, fs.ErrNotExist) {
		f.Errorf("Stat of a missing file returned %v", err)
	}
	if err := c.Rename(f.Context(), f.getURL("in/a.csv"), f.getURL("in/b [1].csv")); !errors.Is(err, fs.ErrExist) {
		f.Errorf("Rename to an existing file returned %v", err)
	}
}

func TestDeniedFTPCommands(t *testing.T) {
	t.Parallel()
	for _, denied := range []string{"SIZE", "SIZE,MDTM,NLST", "SIZE,LIST"} {
		t.Run(denied, func(t *testing.T) {
			runOnServers(t, getKindsForScheme("ftp"), testserver.Config{DeniedCommands: strings.Split(denied, ",")}, func(f *fixture) {
				checkBasicOperations(f, denied != "SIZE,LIST")
			})
		})
	}
}

func TestTransfersMayEndWith250(t *testing.T) {
	runOnServers(t, inProcessKinds[1:], testserver.Config{CompleteWith250: true}, func(f *fixture) { checkBasicOperations(f, true) })
}

func TestFTPServerThatRefusesOverwrites(t *testing.T) {
	runOnServers(t, plainFTPKinds, testserver.Config{RefuseOverwrite: true}, func(f *fixture) {
		checkBasicOperations(f, true)
		requireNoError(f.T, os.Chmod(f.getPath("in/a.csv"), 0o600))
		requireNoError(f.T, f.uploadFile(f.newClient(), "in/a.csv", []byte("new")))
		f.assertFileContent("in/a.csv", []byte("new"))
		f.assertMode("in/a.csv", 0o600)
	})
}

func checkInterleavedUploads(f *fixture) {
	const fileCount, chunkSize = 6, 50_000
	c := f.newClient()
	var uploads []storage.PendingFile
	var contents [][]byte
	for i := range fileCount {
		uploads = append(uploads, f.startUpload(c, fmt.Sprint("out", i), nil))
		contents = append(contents, makeRandomBytes(4*chunkSize))
	}
	for offset := 0; offset < 4*chunkSize; offset += chunkSize {
		for i, upload := range uploads {
			_, err := upload.Write(contents[i][offset : offset+chunkSize])
			requireNoError(f.T, err)
		}
	}
	for i, upload := range slices.Backward(uploads) {
		requireNoError(f.T, upload.Commit())
		f.assertFileContent(fmt.Sprint("out", i), contents[i])
	}
}

func TestManyUploadsNeedNoAPPE(t *testing.T) {
	t.Parallel()
	for _, limit := range []int{0, 1, 2} {
		t.Run(fmt.Sprint("MaxConnections=", limit), func(t *testing.T) {
			runOnServers(t, getKindsForScheme("ftp"), testserver.Config{DeniedCommands: []string{"APPE"}, MaxConnections: limit}, checkInterleavedUploads)
		})
	}
}

func TestManyDownloadsNeedNoMDTM(t *testing.T) {
	runOnServers(t, getKindsForScheme("ftp"), testserver.Config{DeniedCommands: []string{"MDTM", "REST"}}, func(f *fixture) {
		c := f.newClient()
		var sources []io.ReadCloser
		var contents [][]byte
		for i := range 6 {
			contents = append(contents, f.writeServerFile(fmt.Sprint("in", i), makeRandomBytes(300_000)))
			source, err := c.Open(f.Context(), f.getURL(fmt.Sprint("in", i)))
			requireNoError(f.T, err)
			_, err = io.CopyN(io.Discard, source, 1000)
			requireNoError(f.T, err)
			sources = append(sources, source)
		}
		for i, source := range sources {
			remainder, err := io.ReadAll(source)
			requireNoError(f.T, errors.Join(err, source.Close()))
			if !slices.Equal(remainder, contents[i][1000:]) {
				f.Errorf("the %d bytes read from file %d differ from its content", len(remainder), i)
			}
		}
	})
}

func TestARewriteOfTheSameSizeFailsTheDownload(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		f.assertError(f.downloadWithEvent(func() error {
			return os.Chtimes(f.getPath("data"), time.Time{}, time.Now().Add(time.Hour))
		}), "changed")
	})
}

func TestAFileRemovedDuringTheDownloadIsReadWhole(t *testing.T) {
	runOnAllServers(t, func(f *fixture) {
		requireNoError(f.T, f.downloadWithEvent(func() error { return os.Remove(f.getPath("data")) }))
	})
}

func TestSFTPFinishesAFileThatIsRenamedOver(t *testing.T) {
	runOnServers(t, getKindsForScheme("sftp"), testserver.Config{}, func(f *fixture) {
		f.writeServerFile("data", makeRandomBytes(largeSize))
		source, err := f.newClient().Open(f.Context(), f.getURL("data"))
		requireNoError(f.T, err)
		f.writeServerFile("next", makeRandomBytes(10))
		requireNoError(f.T, os.Rename(f.getPath("next"), f.getPath("data")))
		byteCount, err := io.Copy(io.Discard, source)
		if f.Kind == testserver.SFTP { // this server answers FSTAT by name, so the rename looks like a rewrite
			f.assertError(err, "changed")
		} else if err != nil || byteCount != largeSize {
			f.Errorf("read %d bytes and %v, expected %d", byteCount, err, largeSize)
		}
	})
}

func (f *fixture) assertMode(name string, expected fs.FileMode) {
	f.Helper()
	info, err := os.Stat(f.getPath(name))
	requireNoError(f.T, err)
	if info.Mode() != expected {
		f.Errorf("%s has mode %v, expected %v", name, info.Mode(), expected)
	}
}

func TestAReplacementIsPrivateBeforeItHasData(t *testing.T) {
	runOnServers(t, inProcessKinds, testserver.Config{}, func(f *fixture) {
		for _, mode := range []fs.FileMode{0o640, 0o400} {
			f.writeServerFile("a b", nil)
			requireNoError(f.T, os.Chmod(f.getPath("a b"), mode))
			upload := f.startUpload(f.newClient(), "a b", makeRandomBytes(300_000))
			entries, err := os.ReadDir(f.Dir)
			requireNoError(f.T, err)
			temporary, err := entries[0].Info()
			requireNoError(f.T, err)
			if len(entries) != 2 || temporary.Mode()&0o077 != mode&0o077 {
				f.Errorf("%s has mode %v during the upload, expected %v", temporary.Name(), temporary.Mode(), mode)
			}
			requireNoError(f.T, upload.Commit())
			f.assertMode("a b", mode)
		}
	})
}

// vsftpd refuses SITE CHMOD to the anonymous user.
func TestAReplacementThatCannotBeRestrictedFails(t *testing.T) {
	kinds := slices.DeleteFunc(testserver.ListKinds(), func(kind testserver.Kind) bool { return kind == testserver.OpenSSH })
	runOnServers(t, kinds, testserver.Config{RefuseChmod: true}, func(f *fixture) {
		c := f.newClient()
		requireNoError(f.T, f.uploadFile(c, "out", []byte("older")))
		requireNoError(f.T, f.uploadFile(c, "out", []byte("old")))
		requireNoError(f.T, os.Chmod(f.getPath("out"), 0o600))
		f.assertError(f.uploadFile(c, "out", []byte("new")), "mode 0600", "Options.NoRename")
		f.assertFileContent("out", []byte("old"))
		f.assertFileNames("out")
		f.opts.NoRename = true
		requireNoError(f.T, f.uploadFile(f.newClient(), "out", []byte("new")))
		f.assertMode("out", 0o600)
	})
}

// A testCertificate has a common name and no IP address.
type testCertificate struct {
	certificate *x509.Certificate
	key         ed25519.PrivateKey
	pem, keyPEM []byte
}

// newCertificate makes a self-signed certificate if issuer is nil.
func newCertificate(t *testing.T, issuer *testCertificate, validity time.Duration, dnsNames ...string) *testCertificate {
	public, private, err := ed25519.GenerateKey(nil)
	requireNoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "127.0.0.1"}, DNSNames: dnsNames, IsCA: issuer == nil, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-2 * time.Hour), NotAfter: time.Now().Add(validity),
	}
	if issuer == nil {
		issuer = &testCertificate{certificate: template, key: private}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.certificate, public, issuer.key)
	requireNoError(t, err)
	certificate, err := x509.ParseCertificate(der)
	requireNoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	requireNoError(t, err)
	return &testCertificate{
		certificate, private,
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	}
}

func TestCAFileTrustsOnlyTheExactCommonNameCertificate(t *testing.T) {
	t.Parallel()
	selfSigned := newCertificate(t, nil, time.Hour)
	issued, expired := newCertificate(t, selfSigned, time.Hour), newCertificate(t, nil, -time.Hour)
	otherHost := newCertificate(t, nil, time.Hour, "other.invalid")
	for name, test := range map[string]struct {
		served, trusted *testCertificate
		isAccepted      bool
	}{
		"self-signed":      {selfSigned, selfSigned, true},
		"issued":           {issued, issued, true},
		"only the issuer":  {issued, selfSigned, false},
		"same common name": {newCertificate(t, nil, time.Hour), selfSigned, false},
		"expired":          {expired, expired, false},
		"for another host": {otherHost, otherHost, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := startFixture(t, testserver.FTPS, testserver.Config{Certificate: slices.Concat(test.served.pem, test.served.keyPEM)})
			f.opts.CAFile = writeFile(t, t.TempDir()+"/ca.pem", string(test.trusted.pem))
			err := f.uploadFile(f.newClient(), "out", []byte("data"))
			if test.isAccepted {
				requireNoError(t, err)
				return
			}
			f.assertError(err, "certificate")
			if f.LoginCount() > 0 {
				t.Error("the user name was sent")
			}
		})
	}
}
