package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/plugin/importer"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfmodule"
	"github.com/lota-operator/lota/internal/tfstate"
)

const (
	// operatorNamespace is where install puts the operator, and so where records are by default.
	operatorNamespace = "lota-system"
	largestState      = 256 << 20
)

func addStateNamespace(cmd *cobra.Command, namespace *string) {
	cmd.Flags().StringVar(namespace, "state-namespace", operatorNamespace, "The namespace of the operator's state records")
}

type importing struct {
	*app
	providers providers
	options   importer.Options
	output    format
	versions  map[string]string
	modules   map[string]string
	varFiles  []string

	lockFile, configDir, stateNamespace string
	secretsFile                         secretsFile
}

func (a *app) importCommand() *cobra.Command {
	o := &importing{app: a}
	cmd := &cobra.Command{
		Use:   "import STATE_FILE",
		Short: "Turn a Terraform state into manifests, and with --records into state records",
		Example: "  kubectl lota import terraform.tfstate -n shop --records > objects.yaml\n" +
			"  terraform state pull | kubectl lota import - --provider postgresql=pg-prod",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args[0]) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.options.WithRecords, "records", false, "Store each resource's state in the cluster, where the operator takes it over")
	flags.StringToStringVar(&o.options.Rename, "provider", nil, "The LotaProvider for a provider of the state, as in postgresql=pg-prod")
	flags.StringToStringVar(&o.modules, "module", nil, "Make each instance of a module call one object of a LotaModule, as in module.orders=platform/app-database")
	flags.StringToStringVar(&o.versions, "provider-version", nil, "The version that wrote the state, as in postgresql=1.26.0 (default: the lock file's)")
	flags.StringVar(&o.lockFile, "lock-file", "", "The dependency lock file (default: "+install.LockFile+" in --config, or beside the state)")
	flags.StringVar(&o.options.Prefix, "prefix", "", "Start every object's name with this")
	flags.StringVar((*string)(&o.options.OnDelete), "on-delete", string(v1alpha1.OnDeleteOrphan), "The objects' lifecycle.onDelete")
	flags.StringVar(&o.configDir, "config", "", "The folder of the root module, which tells what a person set, and the lifecycle")
	flags.StringArrayVar(&o.varFiles, "var-file", nil, "A file of variables that Terraform was given, beside those that it reads from --config by itself")
	o.secretsFile.addTo(cmd)
	addStateNamespace(cmd, &o.stateNamespace)
	o.providers.addTo(cmd)
	o.output.addTo(cmd)
	return cmd
}

func (o *importing) run(ctx context.Context, path string) error {
	if !slices.Contains([]v1alpha1.OnDelete{v1alpha1.OnDeleteOrphan, v1alpha1.OnDeleteDestroy, v1alpha1.OnDeleteBlock, v1alpha1.OnDeleteRetain}, o.options.OnDelete) {
		return errors.New("--on-delete must be Orphan, Destroy, Block or Retain")
	}
	defer o.providers.stop()
	result, err := o.convert(ctx, path)
	if err != nil {
		return err
	}
	if o.warn(result.Warnings); len(result.Objects) == 0 {
		return errors.New("the state holds no resource to import")
	}
	var records *state.Records
	if o.options.WithRecords {
		if records, err = o.checkRecords(ctx, result.Objects); err != nil {
			return err
		}
	}
	if err := o.secretsFile.write(o.app, result.Objects); err != nil {
		return err
	}
	for _, imported := range result.Objects {
		if records != nil && !imported.Record.Stored() {
			if err := records.Save(ctx, imported.Record); err != nil {
				return fmt.Errorf("storing the record of %s: %w; run the command again to go on from here", imported.Key(), err)
			}
		}
	}
	if records != nil {
		o.tell("The records of %d objects are in the namespace %s.", len(result.Objects), o.stateNamespace)
	}
	for _, p := range result.Providers {
		o.tell("The objects need %s, with name: %q, source: %s, version: %s, and the settings that Terraform had.", p.Key, p.Name, p.Source, p.Version)
	}
	return o.printConverted(o.output, result)
}

func (o *importing) convert(ctx context.Context, path string) (*importer.Result, error) {
	file, err := o.readState(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	lockFile := cmp.Or(o.lockFile, filepath.Join(cmp.Or(o.configDir, filepath.Dir(path)), install.LockFile))
	if _, err := os.Stat(lockFile); err != nil && o.lockFile == "" {
		lockFile = filepath.Join(filepath.Dir(path), install.LockFile)
	}
	content, err := os.ReadFile(lockFile)
	if err != nil && (o.lockFile != "" || !errors.Is(err, fs.ErrNotExist)) {
		return nil, err
	}
	locked, err := importer.LockedVersions(lockFile, content)
	if err != nil {
		return nil, err
	}
	if o.options.Namespace, err = o.currentNamespace(); err != nil {
		return nil, err
	}
	if o.options.Config, err = readConfig(o.configDir); err != nil {
		return nil, fmt.Errorf("--config: %w", err)
	}
	if o.options.Applied, err = readVariables(o.configDir, o.varFiles); err != nil {
		return nil, err
	}
	if err := o.findModules(ctx); err != nil {
		return nil, fmt.Errorf("--module: %w", err)
	}
	o.options.Provider = func(ctx context.Context, source install.Source) (*importer.Provider, error) {
		version := cmp.Or(o.versions[source.String()], o.versions[source.Type], locked[source.Identity()])
		if version == "" {
			return nil, fmt.Errorf("a state does not say which version of %s wrote it, and %s does not either: "+
				"give --lock-file, or --provider-version %s=VERSION", source, lockFile, source.Type)
		}
		pkg, err := o.providers.get(ctx, &v1alpha1.LotaProviderSpec{Source: source.String(), Version: version})
		if err != nil {
			return nil, err
		}
		engine, err := o.providers.engine()
		return importer.Running(engine, unconfigured(pkg)), err
	}
	return importer.Convert(ctx, file, o.options)
}

// readConfig reads from the root of the disk, since a module's folder can be anywhere.
func readConfig(dir string) (*tfmodule.Root, error) {
	if dir == "" {
		return nil, nil
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	root := filepath.VolumeName(absolute) + string(filepath.Separator)
	return tfmodule.ReadRoot(os.DirFS(root), filepath.ToSlash(strings.TrimPrefix(absolute, root)))
}

// findModules reads the LotaModules that --module names, and their providers.
func (o *importing) findModules(ctx context.Context) error {
	if len(o.modules) == 0 {
		return nil
	}
	c, err := o.connect()
	if err != nil {
		return err
	}
	o.options.Modules = map[string]importer.Module{}
	for call, name := range o.modules {
		var m importer.Module
		if m.LotaModule, err = mustGet[v1alpha1.LotaModule](ctx, c, object.ModuleNamed(c.namespace, name)); err != nil {
			return err
		}
		for _, given := range m.Spec.Providers {
			key := object.ProviderNamed(m.Namespace, strings.TrimSpace(given.Provider))
			p, err := mustGet[v1alpha1.LotaProvider](ctx, c, key)
			if err != nil {
				return err
			}
			m.Bindings = append(m.Bindings, state.Binding{Name: strings.TrimSpace(given.Name), Source: p.Status.Source, Provider: key})
		}
		o.options.Modules[call] = m
	}
	return nil
}

func (o *importing) readState(path string) (*tfstate.File, error) {
	in := o.In
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, errors.Unwrap(err) // the caller names the file
		}
		defer func() { _ = file.Close() }()
		in = file
	}
	data, err := io.ReadAll(io.LimitReader(decoded(in), largestState+1))
	if err != nil {
		return nil, err
	}
	if len(data) > largestState {
		return nil, fmt.Errorf("the state is larger than %d MiB", largestState>>20)
	}
	return tfstate.Parse(data)
}

// checkRecords fails, before anything is written, if a name is taken. A record
// of the very same state is from an earlier run, and stays as it is.
func (o *importing) checkRecords(ctx context.Context, objects []*importer.Object) (*state.Records, error) {
	c, err := o.connect()
	if err != nil {
		return nil, err
	}
	records := c.records(o.stateNamespace)
	for _, imported := range objects {
		wanted := imported.Record
		existing, err := records.Load(ctx, wanted.Object)
		switch {
		case err != nil:
			return nil, fmt.Errorf("reading the record of %s: %w", wanted.Object, err)
		case existing == nil:
		case existing.Provider == wanted.Provider && maps.EqualFunc(existing.Instances(), wanted.Instances(), (*tfstate.Instance).Equal):
			imported.Record = existing
		default:
			return nil, fmt.Errorf("%s has another record already (%s), which is never overwritten, so nothing was written: "+
				"import into another namespace, or with --prefix", wanted.Object, records.SecretKey(wanted.Object))
		}
	}
	return records, nil
}
