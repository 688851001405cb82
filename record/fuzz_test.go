package record

import (
	"slices"
	"strings"
	"testing"
)

func FuzzScan(f *testing.F) {
	f.Add("a,\"b\"\"\n,\" x\n \"c\" ,d\"e\r\n\"open", uint8(1), uint8(0), uint8(60))
	f.Add("a;b\r\"c\rd\";e\r", uint8(4), uint8(2), uint8(0))
	f.Fuzz(func(t *testing.T, text string, delimiter, eol, shift uint8) {
		const delimiters = "\x00" + Delimiters + " \x01"
		l := Layout{Delimiter: delimiters[int(delimiter)%len(delimiters)], EOL: EOL(eol % 3)}
		data := []byte(strings.Repeat("x", int(shift)) + l.EOL.String() + text)
		expectedEnds, expectedOffsets, expected := referenceScan(l, data)
		ends, byRecord := l.ScanRecords(nil, data)
		offsets, byField := l.ScanFields([]uint32{0}, data)
		if !slices.Equal(ends, expectedEnds) || !slices.Equal(offsets[1:], expectedOffsets) || byRecord != expected || byField != expected {
			t.Fatalf("got %v %v %+v %+v, expected %v %v %+v", ends, offsets[1:], byRecord, byField, expectedEnds, expectedOffsets, expected)
		}
		if l.IsPlainLines() {
			return
		}
		fields := l.SplitRecord(append(l.AppendValue(nil, []byte(text)), string(l.Delimiter)+"z"+l.EOL.String()...))
		if len(fields) != 2 || unquoteString(l, fields[0]) != text {
			t.Fatalf("as a value it is read back as %q", fields)
		}
	})
}
