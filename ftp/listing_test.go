package ftp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/internal/testserver"
)

func TestSFTPListingIsBounded(t *testing.T) {
	runOnServers(t, getKindsForScheme("sftp"), testserver.Config{}, func(f *fixture) {
		for i := range 300 {
			f.writeServerFile(fmt.Sprintf("many/%d.csv", i), nil)
		}
		f.writeServerFile("few/1.csv", makeRandomBytes(1<<20))
		c := f.newClient()
		c.SetMaxListingBytes(8 << 10)
		if _, err := f.expandGlob(c, f.getURL("many/*")); err == nil || !strings.Contains(err.Error(), "too long") {
			f.Errorf("a long listing gives %v", err)
		}
		_, err := f.downloadFile(c, f.getURL("few/1.csv"))
		requireNoError(f.T, err)
		if urls, err := f.expandGlob(c, f.getURL("few/*")); err != nil || len(urls) != 1 {
			f.Errorf("a short listing gives %q, %v", urls, err)
		}
	})
}
