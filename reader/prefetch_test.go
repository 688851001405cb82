package reader_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
)

// readWithOrigins returns each record with its file and line, and then the final error. It calls afterOpen before the first read.
func readWithOrigins(t *testing.T, names []string, options reader.Options, afterOpen func()) (lines []string) {
	r, err := reader.Open(t.Context(), names, options)
	if err != nil {
		return []string{err.Error()}
	}
	defer r.Close()
	afterOpen()
	for b := new(record.Block); ; {
		if err := r.Next(b); err != nil {
			return append(lines, err.Error())
		}
		for i := range b.Len() {
			lines = append(lines, fmt.Sprintf("%s:%d:%s", b.Origin.Name, b.Line(i), b.Record(i)))
		}
	}
}

func mustWriteFile(t rapid.TB, name, text string) {
	if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

// Many files are prefetched, and share decoders, buffers and cached headers. Pairs of files, which share nothing, are the oracle.
func TestPrefetchedFilesMatchPairwiseReads(t *testing.T) {
	dir := t.TempDir()
	// The file of 70,000 bytes is too large to be prefetched.
	texts := []string{
		"id,v\n1,a\n", "v,id\nb,2\nc,3\n", "v;id\nd;4\n", "id,v\r\n5,e\r\n", "\ufeffid,v\n6,\xc3\xa9\n", "id,v\n", "", "\xff\xfei\x00d\x00,\x00v\x00\n\x007\x00,\x00f\x00",
		"id,v\n" + strings.Repeat("8,"+strings.Repeat("x", 197)+"\n", 350), "id,v\n9,\xe9\n\n10,g",
	}
	for _, data := range buildArchives(t) {
		texts = append(texts, string(data))
	}
	slices.Sort(texts[10:])
	var names []string
	for i, text := range texts {
		names = append(names, filepath.Join(dir, fmt.Sprint(i, ".csv")))
		mustWriteFile(t, names[i], text)
	}
	names = append(names, filepath.Join(dir, "link.csv"))
	if err := os.Symlink(names[1], names[len(names)-1]); err != nil {
		t.Fatal(err)
	}
	for _, options := range []reader.Options{{}, {FileColumn: "file"}, {Union: true}, {Schema: &record.Schema{Encoding: "latin1"}}} {
		options.WorkDir = dir
		expectedByFile := map[string][]string{}
		for _, name := range names {
			lines := readWithOrigins(t, []string{names[0], name}, options, func() {})
			expectedByFile[name] = lines[1 : len(lines)-1]
		}
		random := rand.New(rand.NewPCG(1, 2))
		for range 3 {
			operands, expected := names[:1:1], slices.Clone(expectedByFile[names[0]])
			for range 300 {
				name := names[random.IntN(len(names))]
				operands, expected = append(operands, name), append(expected, expectedByFile[name]...)
			}
			if actual := readWithOrigins(t, operands, options, func() {}); !slices.Equal(actual, append(expected, "EOF")) {
				t.Fatalf("with %+v got %d records that end in %q, expected %d", options, len(actual)-1, actual[len(actual)-1], len(expected))
			}
		}
	}
}

func TestPrefetchSeesChangesAfterOpen(t *testing.T) {
	dir := t.TempDir()
	var names []string
	for i := range 1000 {
		names = append(names, filepath.Join(dir, fmt.Sprint(i, ".csv")))
		mustWriteFile(t, names[i], "id,v\n1,a\n2,b\n")
	}
	actual := readWithOrigins(t, names, reader.Options{}, func() {
		mustWriteFile(t, names[997]+".new", "id,v\n3,c\n")
		if err := os.Rename(names[997]+".new", names[997]); err != nil {
			t.Fatal(err)
		}
		mustWriteFile(t, names[998], "id,v\n1,a\n2,b\n4,d\n")
		if err := os.Remove(names[999]); err != nil {
			t.Fatal(err)
		}
	})
	expected := []string{names[997] + ":2:3,c\n", names[998] + ":2:1,a\n", names[998] + ":3:2,b\n", names[998] + ":4:4,d\n", names[999] + ": no such file or directory"}
	actual = actual[2*997:]
	if !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

func TestFileAfterHeaderlessFileIsValidated(t *testing.T) {
	dir := t.TempDir()
	first, later := filepath.Join(dir, "a.csv"), filepath.Join(dir, "b.csv")
	mustWriteFile(t, first, "ann,2024-01-31,5\nbob,2024-02-01,\n")
	for text, expected := range map[string]string{
		"cy,2024-03-01,7\n" + strings.Repeat("di,2024-03-02,\n", 9):               ":1:cy,2024-03-01,7\n",
		"id,2024-03-01,7\n" + strings.Repeat("1,2024-03-02,8\n", 9):               ":1:id,2024-03-01,7\n",
		"Sent,2024-03-01,\nname,day,n\n" + strings.Repeat("di,2024-03-02,8\n", 9): "has the columns name, day, n",
		"cy,2024-03-01,7\ndi,2024-03-02,8\n":                                      ":1:cy,2024-03-01,7\n",
		"cy;2024-03-01;7\n":                                                       ":1:cy,2024-03-01,7\n",
		"cy,2024-03-01,7\r\n":                                                     ":1:cy,2024-03-01,7\r\n",
		"name,day,n\ncy,2024-03-01,7\n":                                           "has the columns name, day, n",
		"name,2023,2024\ncy,5,7\ndi,6,8\n":                                        "has the columns name, 2023, 2024",
		"cy,2024-03-01,7,8\ndi,2024-03-01,7,8\n":                                  "has 4 columns and no header",
	} {
		mustWriteFile(t, later, text)
		if actual := readWithOrigins(t, []string{first, later}, reader.Options{}, func() {}); !strings.Contains(actual[2], expected) {
			t.Errorf("%q gives %q, expected %q", text, actual[2], expected)
		}
	}
}
