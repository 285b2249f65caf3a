package deploy

import (
	"context"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

var block = regexp.MustCompile("(?s)```(sh|console)\n(.*?)```")

// followTheLesson runs its commands in one shell, in a folder of release archives. They must print what it shows, in that order.
func followTheLesson(t *testing.T, dist string) {
	l := lab.New(t)
	var script, shown string
	for _, found := range block.FindAllStringSubmatch(shipped(t, "docs/lesson.md"), -1) {
		if found[1] == "sh" {
			script += found[2]
		} else {
			shown += found[2]
		}
	}
	script = strings.NewReplacer("lota-operator >", "lota-operator --provider-mirror="+harness.Mirror()+" >", "amd64", runtime.GOARCH).Replace(script)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	shell := l.Cluster.Command(ctx, "/bin/sh", "-ec", script)
	shell.Dir, shell.SysProcAttr = dist, &syscall.SysProcAttr{Setpgid: true}
	shell.Env = append(shell.Env, "PATH="+harness.Root(".tools", "bin")+":/usr/bin:/bin")
	output, err := shell.CombinedOutput()
	if shell.Process != nil {
		_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // the operator, if the lesson has not come to its end
	}
	if t.Logf("%s", output); err != nil || shown == "" {
		t.Fatal(err)
	}
	rest := string(output)
	for line := range strings.Lines(shown) {
		var found bool
		if _, rest, found = strings.Cut(rest, strings.TrimSpace(line)); !found {
			t.Fatalf("the lesson shows a line that it does not print there: %s", line)
		}
	}
}
