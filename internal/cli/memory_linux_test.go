package cli

import (
	"os"
	"testing"
	"testing/fstest"
)

func TestCgroupLimitIsMinimumOverAncestors(t *testing.T) {
	root := t.TempDir()
	err := os.CopyFS(root, fstest.MapFS{
		"memory.max":                        {Data: []byte("900\n")},
		"jobs/memory.max":                   {Data: []byte("500\n")},
		"jobs/unlimited/memory.max":         {Data: []byte("max\n")},
		"jobs/limited/memory.max":           {Data: []byte("200\n")},
		"memory/memory.limit_in_bytes":      {Data: []byte("9223372036854771712\n")},
		"memory/jobs/memory.limit_in_bytes": {Data: []byte("300\n")},
	})
	if err != nil {
		t.Fatal(err)
	}
	for membership, expected := range map[string]int64{
		"0::/jobs/limited\n":                    200,
		"0::/jobs/unlimited\n":                  500,
		"0::/not/mounted/in/a/container\n":      900,
		"0::/../../jobs/limited\n":              200,
		"5:cpu:/jobs/limited\n4:memory:/jobs\n": 300,
		"4:cpu,memory:/jobs\n0::/\n":            300,
		"4:memory:/\n":                          1000,
		"nonsense\n":                            1000,
		"":                                      1000,
	} {
		if actual := applyCgroupLimits(root, membership, 1000); actual != expected {
			t.Errorf("limit for %q is %d, expected %d", membership, actual, expected)
		}
	}
}
