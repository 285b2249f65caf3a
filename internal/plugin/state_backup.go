package plugin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/store"
)

// withKeys returns a subcommand that takes a file, and the keys for that.
func (o *stateOptions) withKeys(cmd *cobra.Command, run func(ctx context.Context, s *session, path string, keys store.Keys) error) *cobra.Command {
	var keyFile string
	cmd.Args = cobra.ExactArgs(1)
	cmd.Flags().StringVar(&keyFile, "state-key-file", "", "A file from age-keygen. It may be the store's")
	cobra.CheckErr(cmd.MarkFlagRequired("state-key-file"))
	return o.command(cmd, func(ctx context.Context, s *session, args []string) error {
		keys, err := store.ReadKeys(keyFile)
		if err != nil {
			return fmt.Errorf("--state-key-file: %w", err)
		}
		return run(ctx, s, args[0], keys)
	})
}

func (o *stateOptions) backupCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "backup FILE", Short: "Write every record to one new, encrypted file", Example: "  kubectl lota state backup lota.age --state-key-file key.txt"}
	return o.withKeys(cmd, func(ctx context.Context, s *session, path string, keys store.Keys) error {
		if _, err := os.Lstat(path); err == nil { // one of an emptied cluster must not take the place of a good one
			return fmt.Errorf("%s exists, and no backup is ever overwritten", path)
		}
		draft, err := os.CreateTemp(filepath.Dir(path), ".lota-backup-")
		if err != nil {
			return err
		}
		defer func() { _ = os.Remove(draft.Name()) }() // it is gone if all went well
		progress := o.progress()
		count, err := s.records(o.stateNamespace).Backup(ctx, draft, keys, func(records int) { progress("%d records so far.", records) })
		if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
			err = os.Rename(draft.Name(), path)
		}
		if err == nil {
			_, err = fmt.Fprintf(o.Out, "%s has %d records.\n", path, count)
		}
		return err
	})
}

func (o *stateOptions) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "restore FILE", Short: "Create the records of a backup that the cluster lacks, and then let LOTA go on",
		Example: "  kubectl lota state restore lota.age --state-key-file key.txt",
	}
	return o.withKeys(cmd, func(ctx context.Context, s *session, path string, keys store.Keys) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		backup, err := state.ReadBackup(file, keys)
		if err != nil {
			return fmt.Errorf("%s cannot be read, so nothing was restored: %w", path, err)
		} else if backup.Len() == 0 {
			return fmt.Errorf("%s has no record, so nothing was restored. If this cluster needs none: kubectl lota state init", path)
		}
		progress := o.progress()
		left, err := s.records(o.stateNamespace).Restore(ctx, backup, func(records int) { progress("%d of %d records.", records, backup.Len()) })
		if err != nil {
			return fmt.Errorf("the restore has not ended, so run it again: %w", err)
		}
		if _, _ = fmt.Fprintf(o.Out, "%d records are restored.\n", backup.Len()-len(left)); len(left) > 0 {
			o.tell("%d more are in the cluster already, and were left as they are: %s", len(left), problem.NameSome(left))
		}
		return s.initialize(ctx)
	})
}
