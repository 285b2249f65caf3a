package options

import (
	"strings"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
)

func TestWrongFlagsAreRefusedByName(t *testing.T) {
	for args, want := range map[string]string{
		"--default-engine=fast":  "Workspace or Direct",
		"--shard=EU_West":        "--shard",
		"--shutdown-timeout=0s":  "above zero",
		"--operation-timeout=30": "missing unit",
		"--install-crds false":   "--flag=false",
	} {
		if _, err := Parse(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func TestDefaultsFollowFromOtherFlags(t *testing.T) {
	f, err := Parse(strings.Fields("--data-dir /cache --default-engine direct"))
	if err != nil {
		t.Fatal(err)
	}
	if !f.Operator.LeaderElect || f.WorkspaceDir != "/cache/workspaces" || f.Operator.DefaultEngine != v1alpha1.EngineDirect {
		t.Errorf("got %+v", f)
	}
}
