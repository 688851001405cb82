package ftp

import "testing"

// SetImplicitTLSPort overrides implicitTLSPort until t ends. t must not run in parallel.
func SetImplicitTLSPort(t *testing.T, port string) {
	original := implicitTLSPort
	implicitTLSPort = port
	t.Cleanup(func() { implicitTLSPort = original })
}

// SetMaxListingBytes overrides maxSFTPListingBytes for c.
func (c *Client) SetMaxListingBytes(n int64) { c.maxListingBytes = n }
