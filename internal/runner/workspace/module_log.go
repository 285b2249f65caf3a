package workspace

import (
	"bytes"
	"encoding/json"
	"os"
	"regexp"
	"strings"

	"github.com/lota-operator/lota/internal/tfstate"
)

// shownID matches the id in one of the CLI's messages. The CLI shows it even where it is a secret.
var shownID = regexp.MustCompile(`(?s) \[\w+=.*$`)

// logSoFar returns the log of an apply that goes on.
func (p *savedModule) logSoFar() []string {
	events, _ := os.ReadFile(p.path(eventsFile)) // without it, the log is only late
	return p.logOf(events, false)
}

// logOf returns the CLI's messages as it would print them for people. Its diagnostics are left to the apply's error and warnings.
// What a provisioner prints may hold a secret of a resource that has just been made, so it waits for the end.
// The CLI does not say which provisioner a line is from, so all are left out if a secret can reach any.
func (p *savedModule) logOf(events []byte, ended bool) (lines []string) {
	silent := p.keeper.flow.ReachesAProvisioner()
	for line := range bytes.Lines(events) {
		var event struct {
			Type    string `json:"type"`
			Message string `json:"@message"`
		}
		_ = json.Unmarshal(line, &event) // half a line has no type
		switch message := strings.TrimPrefix(event.Message, tfstate.ModuleCall+"."); {
		case strings.HasPrefix(event.Type, "apply_"):
			lines = append(lines, shownID.ReplaceAllString(message, ""))
		case event.Type == "provision_start" && silent:
			lines = append(lines, message+" (its output is left out, since it can quote a secret)")
		case event.Type == "provision_progress" && silent:
		case event.Type == "provision_progress" && !ended:
			return lines
		case strings.HasPrefix(event.Type, "provision_"), event.Type == "version", event.Type == "change_summary":
			lines = append(lines, message)
		}
	}
	return lines
}
