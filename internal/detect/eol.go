package detect

import (
	"bytes"

	"github.com/ffkit/ffkit/record"
)

// InferEOL returns the line end of a file that starts with head. It returns CR only if every
// LF is inside quotes, which is how old spreadsheets write a line break within a cell.
func InferEOL(head []byte) record.EOL {
	quoted, sawCR := false, false
	for i, c := range head {
		switch {
		case c == '"':
			quoted = !quoted
		case c == '\r' && i+1 == len(head):
			// A sample may end between CR and LF.
			sawCR = sawCR || !bytes.Contains(head, []byte("\r\n"))
		case c == '\r' && head[i+1] != '\n':
			sawCR = true
		case c == '\n' && !quoted:
			return getEOLAt(head, i)
		}
	}
	if sawCR && (!quoted || bytes.Count(head, []byte{'\r'}) > bytes.Count(head, []byte{'\n'})) {
		return record.CR
	}
	return getEOLAt(head, bytes.IndexByte(head, '\n'))
}

func getEOLAt(data []byte, i int) record.EOL {
	if i > 0 && data[i-1] == '\r' {
		return record.CRLF
	}
	return record.LF
}
