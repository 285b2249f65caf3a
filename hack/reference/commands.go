package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/lota-operator/lota/cmd/lota-operator/options"
	"github.com/lota-operator/lota/internal/plugin"
)

func flags(p *page) {
	p.line("# The operator's flags")
	p.block("`lota-operator --help` shows the same. The chart sets some from its [values](../install.md#helm), and takes the others in `extraArgs`.")
	flagTable(p, new(options.Options).Flags())
}

func flagTable(p *page, set *pflag.FlagSet) {
	if !set.HasFlags() {
		return
	}
	p.table("Flag", "Default", "Meaning")
	set.VisitAll(func(f *pflag.Flag) {
		name, value := "`--"+f.Name+"`", ""
		if f.Shorthand != "" {
			name = "`-" + f.Shorthand + "`, " + name
		}
		meaning, said, _ := strings.Cut(f.Usage, " (default: ")
		if !slices.Contains([]string{"", "[]", "0", "false"}, f.DefValue) {
			value = "`" + f.DefValue + "`"
		}
		if strings.Contains(f.Value.Type(), "|") {
			meaning += ": " + strings.ReplaceAll(f.Value.Type(), "|", ", ")
		}
		p.row(name, cmp.Or(plain(strings.TrimSuffix(said, ")")), value), plain(meaning))
	})
}

func commands(p *page) {
	root := plugin.Commands("", genericiooptions.IOStreams{})
	p.line("# kubectl lota")
	p.block("%s", plain(root.Long))
	p.block("`--help` shows the same as this page. To get the plugin, see [Installing](../install.md#the-plugin).")
	p.table("Command", "What it does")
	for _, cmd := range root.Commands() {
		p.row("[`"+cmd.Name()+"`](#"+cmd.Name()+")", plain(cmd.Short))
	}
	describe(p, root, "##")
}

func describe(p *page, parent *cobra.Command, heading string) {
	for _, cmd := range parent.Commands() {
		p.block("%s %s\n\n%s", heading, strings.TrimPrefix(cmd.CommandPath(), "kubectl lota "), plain(cmp.Or(cmd.Long, cmd.Short+".")))
		if cmd.Runnable() {
			p.block("Usage: `%s`", strings.TrimSuffix(cmd.UseLine(), " [flags]"))
		}
		if cmd.Example != "" {
			p.block("```sh%s\n```", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
		}
		flagTable(p, cmd.LocalFlags())
		describe(p, cmd, heading+"#")
	}
}
