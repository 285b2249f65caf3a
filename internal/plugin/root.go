// Package plugin is the commands of kubectl lota. docs/reference/commands.md is generated from them.
package plugin

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

// completionName is what kubectl runs to complete the arguments of this plugin.
const completionName = "kubectl_complete-lota"

// A provider may have hundreds of kinds, each of which takes a request to list.
const requestsPerSecond = 300

// app is what all commands share.
type app struct {
	genericiooptions.IOStreams
	kube *genericclioptions.ConfigFlags
}

// Commands returns the root of them all.
func Commands(version string, streams genericiooptions.IOStreams) *cobra.Command {
	a := &app{IOStreams: streams, kube: genericclioptions.NewConfigFlags(true).WithWrapConfigFn(withHigherRate)}
	root := &cobra.Command{
		Use:         "kubectl-lota",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl lota"},
		Short:       "Review plans, steer objects, and move between Terraform and LOTA",
		Long:        rootHelp,
		Version:     version,

		SilenceUsage: true, SilenceErrors: true,
	}
	a.kube.AddFlags(root.PersistentFlags())
	root.AddCommand(a.planCommand(), a.approveCommand(), a.treeCommand(), a.reconcileCommand(), a.suspendCommand(),
		a.resumeCommand(), a.crdsCommand(), a.exampleCommand(), a.installCommand(), a.importCommand(), a.exportCommand(), a.recordsCommand(), a.historyCommand(),
		a.validateCommand(), a.adoptCommand(), a.stateCommand(), a.rolloutCommand(), a.logsCommand(), a.showCommand())
	cobra.CheckErr(root.RegisterFlagCompletionFunc("namespace", a.completeNamespaces))
	addDetails(root)
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.ErrOut)
	return root
}

// Run runs a command line, which starts with the program's name, and returns the exit code.
func Run(ctx context.Context, version string, streams genericiooptions.IOStreams, commandLine []string) int {
	root, args := Commands(version, streams), commandLine[1:]
	if strings.HasPrefix(filepath.Base(commandLine[0]), completionName) {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root.SetArgs(args)
	switch err := root.ExecuteContext(ctx); {
	case errors.Is(err, errChanges):
		return 2
	case err != nil:
		root.PrintErrln("error:", err)
		return 1
	default:
		return 0
	}
}

// tell writes a line for the person, apart from the output that a program may be reading.
func (a *app) tell(format string, args ...any) { _, _ = fmt.Fprintf(a.ErrOut, format+"\n", args...) }

// confirm asks a question, and reports whether the answer is yes.
func (a *app) confirm(ctx context.Context, question string) bool {
	_, _ = fmt.Fprintf(a.ErrOut, "\n%s [y/N] ", question)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.In).ReadString('\n') // no answer is a no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		return false
	}
}
