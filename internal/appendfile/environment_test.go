package appendfile

import (
	"reflect"
	"testing"
)

func TestParseAttempt(t *testing.T) {
	environ := []string{"FF_LOOP_b=2", "FF_RUNNER=ffrun", "FF_ATTEMPT=7:/state/a:b", "FF_LOOP_a=x=1", "FF_PARTITION=3"}
	expected := &Attempt{
		Dir: "/state/a:b", Key: 7, Scope: "3", Runner: "ffrun",
		Iteration: "FF_LOOP_a=x=1\x00FF_LOOP_b=2\x00", Arguments: []string{"x=1", "2", "in.csv"},
	}
	if actual := ParseAttempt(environ, []string{"in.csv"}); !reflect.DeepEqual(actual, expected) {
		t.Errorf("got %+v, expected %+v", actual, expected)
	}
	for _, entry := range []string{"FF_ATTEMPT=", "FF_ATTEMPT=7", "FF_ATTEMPT=x:/state", "FF_ATTEMPTS=7:/state"} {
		if actual := ParseAttempt([]string{entry}, nil); actual != nil {
			t.Errorf("%s: got %+v, expected nil", entry, actual)
		}
	}
}
