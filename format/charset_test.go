package format_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/charset"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
)

func TestEncodingsMatchReference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := rapid.SampledFrom(testCharsets).Draw(t, "encoding")
		rows := drawTable(t, rapid.StringOfN(rapid.SampledFrom([]rune("a1,\"\n"+c.letter)), 0, 6, -1))
		body := formatCSV(rows[1:])
		table := formatCSV(rows[:1]) + strings.Repeat(body, drawRepeatCount(t, len(body)))
		schema := &record.Schema{Encoding: c.name}
		assertEqualText(t, "written", mustConvert(t, table, csvSource, format.Shape{Schema: schema}), c.encode(table))
		assertEqualText(t, "read", mustConvert(t, c.encode(table), reader.Options{Schema: schema, Hints: csvSource.Hints}, format.Shape{}), table)
	})
}

func TestIncompleteUTF16CharacterIsError(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		units := rapid.SliceOf(rapid.SampledFrom([]uint16{'a', 'a', 'b', 'c', '\n', '\n', 0x6100, 0xe9, 0xfffd, 0xd83d, 0xde00})).Draw(t, "units")
		order := rapid.SampledFrom([]binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian}).Draw(t, "order")
		data := order.AppendUint16(nil, 0xfeff)
		for _, unit := range units {
			data = order.AppendUint16(data, unit)
		}
		expected := utf16.Decode(units)
		completeLength := fmt.Sprint(utf16.Encode(expected)) == fmt.Sprint(units)
		if rapid.IntRange(0, 3).Draw(t, "cut if 0") == 0 {
			data, completeLength = append(data, 'a'), false
		}
		in := io.Reader(strings.NewReader(string(data)))
		if rapid.Bool().Draw(t, "bytewise") {
			in = iotest.OneByteReader(in)
		}
		actual, err := io.ReadAll(charset.Charset{}.NewDecodingReader(in, nil))
		if !completeLength {
			assertErrorContains(t, err, "incomplete UTF-16 character")
		} else if err != nil || string(actual) != string(expected) {
			t.Fatalf("got %q and %v, expected %q", actual, err, string(expected))
		}
	})
}

var codePages = map[string]*charmap.Charmap{"latin1": charmap.ISO8859_1, "cp1252": charmap.Windows1252, "IBM437": charmap.CodePage437, "IBM1140": charmap.CodePage1140, "windows-1253": charmap.Windows1253}

func TestCodePageDecoderMatchesCharmap(t *testing.T) {
	data := make([]byte, 40*256)
	for i := range data {
		// Long runs are ASCII in at least one of the pages.
		data[i] = []byte{byte(i), 'a' + byte(i%9), 0x81 + byte(i%9)}[i/300%3]
	}
	for name, page := range codePages {
		c, _ := charset.Lookup(name)
		actual, err := io.ReadAll(c.NewDecodingReader(bytes.NewReader(data), nil))
		if expected, _ := page.NewDecoder().Bytes(data); err != nil || !bytes.Equal(actual, expected) {
			t.Errorf("%s: got %q and %v", name, actual[:min(len(actual), 600)], err)
		}
	}
}

func TestCodePageEncoderMatchesCharmap(t *testing.T) {
	for name, page := range codePages {
		table := "a,b\n"
		for c := range 256 {
			if r := page.DecodeByte(byte(c)); r != utf8.RuneError && !strings.ContainsRune("\",\r\n", r) {
				table += fmt.Sprintf("x%cx,%d\n", r, c)
			}
		}
		expected, _ := page.NewEncoder().String(table)
		assertEqualText(t, name, mustConvert(t, table, csvSource, format.Shape{Schema: &record.Schema{Encoding: name}}), expected)
	}
	_, err := convertText("a,b\n1,2\n", csvSource, format.Shape{Schema: &record.Schema{Encoding: "latin1", Delimiter: "€"}})
	assertErrorContains(t, err, "latin1")
}

func TestUTF16EncoderMatchesReference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fragments := rapid.SliceOf(rapid.SampledFrom([]string{"a", "plain text", "\u007f", "\u0080", "αβγ", "\u07ff", "\u0800", "\ufffd", "😀"}))
		table := "a,b\nx" + strings.Join(fragments.Draw(t, "first"), "") + ",1\n2,y" + strings.Join(fragments.Draw(t, "second"), "") + "\n"
		name := rapid.SampledFrom([]string{"utf-16le", "utf-16be"}).Draw(t, "order")
		c, _ := charset.Lookup(name)
		expected, _ := c.Encode([]byte(table))
		actual, err := convertText(table, csvSource, format.Shape{Schema: &record.Schema{Encoding: name}})
		if err != nil {
			t.Fatal(err)
		}
		assertEqualText(t, name, actual, string(expected))
	})
}

func TestUTF16DecodesAcrossBufferBoundaries(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fragment := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "plain text", "\n", "\u0080", "\u6100", "€€€€€€€€", "😀"}), 1, 8).Draw(t, "pieces"), "")
		text := strings.Repeat(fragment, 1+rapid.IntRange(0, 20000).Draw(t, "size")/len(fragment))
		c, _ := charset.Lookup(rapid.SampledFrom([]string{"utf-16le", "utf-16be"}).Draw(t, "order"))
		data, _ := c.Encode([]byte(text))
		actual, err := io.ReadAll(c.NewDecodingReader(bytes.NewReader(append(data, 'a')), nil))
		assertEqualText(t, "decoded", string(actual), text)
		if recordErr, ok := errors.AsType[*record.Error](err); !ok || recordErr.Line != int64(1+strings.Count(text, "\n")) {
			t.Fatalf("the last byte gives %v", err)
		}
	})
}

func TestCharsetLookupByName(t *testing.T) {
	for name, expected := range map[string]string{
		"": "é", "UTF8": "é", "latin1": "\xe9", "ISO8859-1": "\xe9", "cp1252": "\xe9", "IBM437": "\x82", "cp850": "\x82",
		"cp037": "\x51", "IBM37": "\x51", "IBM1047": "\x51", "IBM1140": "\x51", "UTF-16": "\xe9\x00", "utf_16be": "\x00\xe9",
	} {
		c, err := charset.Lookup(name)
		actual, _ := c.Encode([]byte("é"))
		if err != nil || string(actual) != expected {
			t.Errorf("%s: got %q and %v, expected %q", name, actual, err, expected)
		}
	}
	for _, name := range []string{"ebcdic", "utf-32", "ucs-2", "iso-2022-jp", "iso-2022-kr"} {
		_, err := charset.Lookup(name)
		assertErrorContains(t, err, "no encoding")
	}
}
