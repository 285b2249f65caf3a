package status_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/status"
)

func TestALongLogKeepsItsEndsSaysWhereItIsCutAndBeginsWithTheEarlierOnes(t *testing.T) {
	var redactor redact.Redactor
	redactor.Add("first-half-of-it\nsecond-half-of-it")
	lines := []string{"the start: first-half-of-it", "second-half-of-it", strings.Repeat("x", 1<<20)}
	for i := range 20_000 {
		lines = append(lines, fmt.Sprint("line ", i))
	}
	log := status.Log(lines, true, &redactor)
	if len(log) > 65<<10 || !strings.HasPrefix(log, "the start") || !strings.HasSuffix(log, "line 19999\n") || strings.Contains(log, "half-of-it") {
		t.Errorf("the log has %d bytes, and is %.200q ... %q", len(log), log, log[len(log)-50:])
	}
	if cut := fmt.Sprintf("[LOTA has cut %d lines here.]", 20_000-strings.Count(log, "\nline ")); !strings.Contains(log, cut) {
		t.Errorf("the log lacks %s", cut)
	}
	for _, soFar := range []int{3, 100, 10_000} {
		if !strings.HasPrefix(log, status.Log(lines[:soFar], false, &redactor)) {
			t.Errorf("it does not begin with the log of the first %d lines", soFar)
		}
	}
}
