package outputs

import (
	"os"
	"path/filepath"
	"testing"
)

func TestLogOfFormat1(t *testing.T) {
	sample, err := os.ReadFile("../../../../testdata/formats/drop-outputs-1")
	if err != nil {
		t.Fatal(err)
	}
	log := NewLog(filepath.Join(t.TempDir(), "outputs"))
	defer log.Close()
	if err := os.WriteFile(log.Path(), sample, 0o600); err != nil {
		t.Fatal(err)
	}
	for file, expected := range map[entry]bool{
		{"all.csv", FormatVersion(1, 1)}:    true,
		{"out.csv", FormatVersion(5, 1000)}: true,
		{"out.csv", FormatVersion(5, 2000)}: false,
		{"killed.csv", FormatVersion(1, 1)}: true,
		{"other.csv", FormatVersion(1, 1)}:  false,
	} {
		actual, err := log.Contains(file.name, file.version)
		if err != nil || actual != expected {
			t.Errorf("Contains(%v) returns %t, %v; expected %t", file, actual, err, expected)
		}
	}
}
