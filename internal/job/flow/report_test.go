package flow

import (
	"strings"
	"testing"
)

func TestTicksAreRoundTimes(t *testing.T) {
	for seconds, expected := range map[float64]string{
		0.001:   "0",
		0.357:   "0, 50 ms, 100 ms, 150 ms, 200 ms, 250 ms, 300 ms",
		4.7:     "0, 1 s, 2 s, 3 s, 4 s",
		1000:    "0, 5 min, 10 min, 15 min",
		90000:   "0, 6 h, 12 h, 18 h",
		2600000: "0, 4 d, 8 d, 12 d, 16 d, 20 d, 24 d, 28 d",
	} {
		var labels []string
		for _, tick := range computeTicks(seconds) {
			labels = append(labels, tick.Label)
		}
		if actual := strings.Join(labels, ", "); actual != expected {
			t.Errorf("%v s has the ticks %s, expected %s", seconds, actual, expected)
		}
	}
}
