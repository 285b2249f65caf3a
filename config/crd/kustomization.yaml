apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - lotaprovider.lota-operator.io_lotaproviders.yaml
  - lotaprovider.lota-operator.io_lotamodules.yaml
  - lotaprovider.lota-operator.io_lotapreviews.yaml
  - lotaprovider.lota-operator.io_lotaapprovals.yaml
  - lotaprovider.lota-operator.io_lotaruns.yaml
