package recordtest

import (
	"errors"
	"testing"

	"github.com/ffkit/ffkit/record"
)

// AssertRecordError fails the test unless err is nil or wraps a [record.Error].
func AssertRecordError(t *testing.T, err error) {
	t.Helper()
	if _, isRecordError := errors.AsType[*record.Error](err); err != nil && !isRecordError {
		t.Fatalf("%v is a %T", err, err)
	}
}
