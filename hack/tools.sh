#!/usr/bin/env bash
# Fetches pinned tools into .tools: programs into bin/, providers into mirror/.
#
#   hack/tools.sh run     what the demo needs
#   hack/tools.sh test    what the tests need on top of that
#   hack/tools.sh aws     an emulator of AWS, and an S3 server
#   hack/tools.sh lint    the linters
#
# They come from conda-forge when micromamba, mamba or conda is on PATH, and
# otherwise from their makers' own downloads.
set -euo pipefail

KUBERNETES=1.34.3 TERRAFORM=1.15.5 OPENTOFU=1.11.5 POSTGRESQL=18
HELM=4.2.0 KUSTOMIZE=5.8.1 COMPOSE=5.5.1 GOLANGCI_LINT=2.12.2 SHELLCHECK=0.11.0 ACTIONLINT=1.7.12 MOTO=5.1.22
AGE=1.3.1 SEAWEEDFS=4.18
RUN_PROVIDERS=(postgresql=1.26.0 random=3.9.0 tls=4.3.0 local=2.9.0 null=3.3.0 time=0.14.0 kubernetes=3.1.0)
# An old random to upgrade from, one that has only a data source, and three large ones. Of google and azurerm, only the schemas are read.
TEST_PROVIDERS=(random=3.1.0 external=2.4.0 aws=6.46.0 google=7.33.0 azurerm=4.74.0)

root=$(cd "$(dirname "$0")/.." && pwd)
tools=$root/.tools
os=$(go env GOOS) arch=$(go env GOARCH)
conda=$(command -v micromamba || command -v mamba || command -v conda || true)
mkdir -p "$tools/bin" "$tools/mirror"

# conda_env NAME PACKAGE... installs the packages afresh under .tools/conda/NAME.
conda_env() {
  local prefix=$tools/conda/$1
  shift
  rm -rf "$prefix"
  "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >/dev/null
}

# link DIR PROGRAM... puts the programs of DIR into .tools/bin.
link() {
  local dir=$1 program
  shift
  for program; do
    test -x "$dir/$program" || { echo "$dir has no $program" >&2; exit 1; }
    ln -sf "$dir/$program" "$tools/bin/$program"
  done
}

download() { curl --fail --silent --show-error --location --output "$1" "$2" && chmod +x "$1"; }

go_install() { GOBIN=$tools/bin go install "$1"; }

# providers SET NAME=VERSION... files each provider under its real address, for both CLIs.
providers() {
  local set=$1 pin name version namespace from host
  shift
  [[ -z $conda ]] || conda_env "$set" "${@/#/terraform-provider-}"
  for pin; do
    name=${pin%=*} version=${pin#*=} namespace=hashicorp
    [[ $name != postgresql ]] || namespace=cyrilgdn
    if [[ -n $conda ]]; then
      from=$tools/conda/$set/plugins/registry.terraform.io/hashicorp/$name/$version/${os}_$arch
    else
      local dir=$tools/download/$name-$version
      mkdir -p "$dir"
      printf 'terraform {\n  required_providers {\n    p = { source = "%s", version = "%s" }\n  }\n}\n' \
        "$namespace/$name" "$version" >"$dir/main.tf"
      CHECKPOINT_DISABLE=1 TF_CLI_CONFIG_FILE=/dev/null "$tools/bin/terraform" -chdir="$dir" init >/dev/null
      from=$dir/.terraform/providers/registry.terraform.io/$namespace/$name/$version/${os}_$arch
    fi
    for host in registry.terraform.io registry.opentofu.org; do
      mkdir -p "$tools/mirror/$host/$namespace/$name/$version/${os}_$arch"
      ln -f "$from"/terraform-provider-* "$tools/mirror/$host/$namespace/$name/$version/${os}_$arch/"
    done
  done
}

set_run() {
  # Packaged etcd is 3.4, on which the API server's watches fail.
  go -C "$root/hack/etcd" build -o "$tools/bin/etcd" go.etcd.io/etcd/server/v3
  if [[ -n $conda ]]; then
    conda_env run kubernetes-server=$KUBERNETES kubernetes-client=$KUBERNETES terraform=$TERRAFORM postgresql=$POSTGRESQL
    link "$tools/conda/run/bin" kube-apiserver kube-controller-manager kubectl terraform postgres initdb psql
  else
    go_install sigs.k8s.io/controller-runtime/tools/setup-envtest@release-0.25
    link "$("$tools/bin/setup-envtest" use "${KUBERNETES%.*}.x" --bin-dir "$tools/download" -p path)" kube-apiserver kubectl
    download "$tools/bin/kube-controller-manager" "https://dl.k8s.io/release/v$KUBERNETES/bin/$os/$arch/kube-controller-manager"
    go_install github.com/hashicorp/hc-install/cmd/hc-install@v0.10.0
    "$tools/bin/hc-install" install -version $TERRAFORM -path "$tools/bin" terraform
    command -v pg_config >/dev/null || { echo "Install PostgreSQL (its makers offer no plain download), or micromamba." >&2; exit 1; }
    link "$(pg_config --bindir)" postgres initdb psql
  fi
  providers run-providers "${RUN_PROVIDERS[@]}"
}

set_test() {
  if [[ -n $conda ]]; then
    conda_env test opentofu=$OPENTOFU kubernetes-helm=$HELM kustomize=$KUSTOMIZE docker-compose=$COMPOSE age=$AGE
    link "$tools/conda/test/bin" tofu helm kustomize docker-compose age age-keygen
  else
    curl --fail --silent --show-error --location \
      "https://github.com/opentofu/opentofu/releases/download/v$OPENTOFU/tofu_${OPENTOFU}_${os}_$arch.tar.gz" | tar -xz -C "$tools/bin" tofu
    download "$tools/bin/docker-compose" "https://github.com/docker/compose/releases/download/v$COMPOSE/docker-compose-$os-$(uname -m)"
    go_install "filippo.io/age/cmd/...@v$AGE"
    go_install helm.sh/helm/v4/cmd/helm@v$HELM
    go_install sigs.k8s.io/kustomize/kustomize/v5@v$KUSTOMIZE
  fi
  providers test-providers "${TEST_PROVIDERS[@]}"
}

set_aws() {
  if [[ -n $conda ]]; then
    conda_env aws moto=$MOTO flask flask-cors seaweedfs=$SEAWEEDFS
    link "$tools/conda/aws/bin" moto_server weed
  else
    curl --fail --silent --show-error --location \
      "https://github.com/seaweedfs/seaweedfs/releases/download/$SEAWEEDFS/${os}_$arch.tar.gz" | tar -xz -C "$tools/bin" weed
    python3 -m venv --clear "$tools/download/moto"
    "$tools/download/moto/bin/pip" install --quiet "moto[server]==$MOTO"
    link "$tools/download/moto/bin" moto_server
  fi
}

set_lint() {
  if [[ -n $conda ]]; then
    conda_env lint golangci-lint=$GOLANGCI_LINT shellcheck=$SHELLCHECK actionlint=$ACTIONLINT
    link "$tools/conda/lint/bin" golangci-lint shellcheck actionlint
  else
    go_install github.com/rhysd/actionlint/cmd/actionlint@v$ACTIONLINT
    go_install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$GOLANGCI_LINT
    curl --fail --silent --show-error --location \
      "https://github.com/koalaman/shellcheck/releases/download/v$SHELLCHECK/shellcheck-v$SHELLCHECK.$os.$(uname -m).tar.gz" |
      tar -xz --strip-components=1 -C "$tools/bin" "shellcheck-v$SHELLCHECK/shellcheck"
  fi
}

pins=$(cat "$0" "$root/hack/etcd/go.mod" | cksum)
for set; do
  [[ $(cat "$tools/$set.done" 2>/dev/null) != "$pins" ]] || continue
  echo "Fetching the $set tools into .tools"
  case $set in
  run) set_run ;;
  test) set_test ;;
  aws) set_aws ;;
  lint) set_lint ;;
  *) echo "usage: $0 run|test|aws|lint..." >&2 && exit 2 ;;
  esac
  echo "$pins" >"$tools/$set.done"
done
