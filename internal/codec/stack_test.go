package codec

import "testing"

// outerCodec is gzip in the encryption layer, under another extension.
type outerCodec struct{ gzipCodec }

func (outerCodec) Extensions() []string { return []string{".enc", ".encrypted"} }
func (outerCodec) Layer() Layer         { return Encryption }

func TestSplitName(t *testing.T) {
	defer Register(outerCodec{})()
	for _, c := range []struct{ name, base, extension string }{
		{"a.csv", "a.csv", ""},
		{"A.CSV.GZ", "A.CSV", ".gz"},
		{"a.gz/b", "a.gz/b", ""},
		{"a.csv.bz2", "a.csv", ".bz2"},
		{"a.csv.zst.encrypted", "a.csv", ".zst.enc"},
		{"a.csv.gz.gz", "a.csv.gz", ".gz"},
		{"a.csv.enc.gz", "a.csv.enc", ".gz"},
	} {
		if base, stack := SplitName(c.name); base != c.base || stack.Extension() != c.extension {
			t.Errorf("SplitName(%q) = %q, %q; expected %q, %q", c.name, base, stack.Extension(), c.base, c.extension)
		}
	}
}
