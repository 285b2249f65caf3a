package plugin

import (
	"strings"

	"github.com/spf13/cobra"
)

// What commands say of themselves beyond their first line. It is read in a terminal, and as Markdown in the manual.

const rootHelp = `Review plans, steer objects, and move between Terraform and LOTA.

Objects are picked as in kubectl: by KIND/NAME ..., KIND NAME ..., KIND, -l SELECTOR or -A. --provider picks
those of one LotaProvider or LotaModule. With none of these, plan, tree, history and export take the whole
namespace. Commands that change objects need names, a selector or --all.

Every command takes kubectl's connection flags, such as -n, --context, --kubeconfig and --as. Progress and
warnings go to standard error. The exit code is 1 on any failure.

The role edit is enough for all but install, adopt, export, records, rollout, state and import --records,
and for approve where approvers are named.

crds, example, validate, import, export and adopt install the provider on your machine. Only adopt
configures it, so the others need no cloud credentials.`

var details = map[string]string{
	"plan": `Without manifests it only shows status.plan. With them, the operator plans against the real resources,
and changes nothing.`,

	"approve": `It approves the id of the plan that it showed and no other, so it fails if the object changes while you
read. With a selector it shows all plans and asks once. Any answer but y or yes approves nothing. It refuses
a plan that only reports drift in mode Observe, and one that was made for an earlier spec.

The wait succeeds when the object is Ready, or gone after an approved deletion. It fails, with the object's
message, on a reason such as ApplyFailed or on a new plan. The request stands after a timeout or Ctrl-C.`,

	"tree": `The edges are resourceRef and dependsOn. Pending means that the operator has not seen the latest spec.
If you name an object of a module, the tree shows its resources too.`,

	"crds": `With -f it takes every LotaProvider and LotaModule in the files, merged as the operator would. It looks
for a module's ConfigMap among them, and does not read the Secret in source.secretRef. Apply the output with
--server-side; the operator serves those CRDs as its own.`,

	"install": `It applies the namespace lota-system and config/default, and upgrades when it is run again. For another
namespace or other settings, use the Helm chart. Never pipe --dry-run into kubectl delete: the namespace
holds all state.`,

	"records forget": `A value that only the record holds, such as a generated password, is then gone. To keep it, apply the
object again instead.`,

	"reconcile": `It passes over suspended objects, unless you name them.`,

	"suspend": `It sets lifecycle.suspend, or spec.suspend on a LotaProvider or a LotaModule that you name. The wait
succeeds when the operator reports Suspended.`,

	"resume": `It passes over objects that are not suspended, unless you name them.`,
}

func addDetails(root *cobra.Command) {
	for path, text := range details {
		cmd, _, err := root.Find(strings.Fields(path))
		cobra.CheckErr(err)
		cmd.Long = cmd.Short + ".\n\n" + text
	}
}
