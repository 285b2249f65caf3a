# What must outlive an uninstall. Apply it before ../default, and do not delete it:
# the namespace holds all state, and the CRD holds every LotaProvider.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - protection.yaml
  - ../crd
