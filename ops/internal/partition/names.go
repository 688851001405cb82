package partition

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// maxNameLength leaves part of a file name's 255 bytes for the pattern around the value.
const maxNameLength = 150

// escapeName converts label to a single path element that no other label maps to. Letters, digits and some
// punctuation are kept; any other byte becomes %XX.
func escapeName(label string) string {
	if label == "" {
		return "%null"
	}
	name := make([]byte, 0, 64)
	for i := 0; i < len(label); {
		r, size := utf8.DecodeRuneInString(label[i:])
		isInterior := i > 0 && (r == '-' || i+1 < len(label))
		switch {
		case len(name) > maxNameLength:
			return addDigestSuffix(string(name), label)
		case r == 0:
			name = append(name, ',') // between the columns of a key
		case unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == '_' || r == '+' || r == '@' || r == '=',
			isInterior && (r == '-' || r == '.' || r == ' '):
			name = append(name, label[i:i+size]...)
		default:
			for _, c := range []byte(label[i : i+size]) {
				name = fmt.Appendf(name, "%%%02X", c)
			}
		}
		i += size
	}
	return string(name)
}

func addDigestSuffix(name, label string) string {
	sum := sha256.Sum256([]byte(label))
	return fmt.Sprintf("%s~%x", name, sum[:12])
}

// appendFoldedName appends name as a case-insensitive, Unicode-normalizing file system compares it.
func appendFoldedName(dst []byte, name string) []byte {
	folded := strings.ToLower(name)
	if strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		// Some file systems compare in upper case, and others use full case folding, in which ß equals ss.
		folded = norm.NFD.String(cases.Fold().String(strings.ToUpper(norm.NFD.String(folded))))
	}
	return append(dst, folded...)
}

// A nameAllocator names partitions so that no two collide on any file system. Among colliding names, the
// first is kept and the others get a digest suffix.
type nameAllocator struct {
	openNames map[string]bool // folded names of the open partitions
	lastName  string          // deferred partitions arrive sorted by folded name, so only the last can collide
}

func (v *nameAllocator) allocateName(label string, staysOpen bool) string {
	name := escapeName(label)
	folded := string(appendFoldedName(nil, name))
	if v.openNames[folded] || v.lastName == folded {
		return addDigestSuffix(name, label)
	}
	v.lastName = folded
	if staysOpen {
		if v.openNames == nil {
			v.openNames = map[string]bool{}
		}
		v.openNames[folded] = true
	}
	return name
}
