apiVersion: lotaprovider.lota-operator.io/v1alpha1
kind: LotaProvider
metadata: {name: pg, namespace: platform}
spec:
  name: postgresql
  version: v1.26.0
  schema: [{name: port, valueFrom: {secretKeyRef: {name: elsewhere, key: port}}}]
  env: [{name: PGHOST, valueFrom: {secretKeyRef: {name: elsewhere, key: host}}}]
  allowedNamespaces: [default]
  resources: {exclude: [postgresql_server]}
  rules: [{expression: "!arguments.?superuser.orValue(false)", message: No superuser}]
---
apiVersion: lotaprovider.lota-operator.io/v1alpha1
kind: LotaProvider
metadata: {name: random}
spec: {name: random, version: 3.9.0}
---
apiVersion: lotaprovider.lota-operator.io/v1alpha1
kind: LotaModule
metadata: {name: app}
spec:
  kind: App
  source:
    files:
      main.tf: |
        variable "size" { type = number }
        output "url" { value = "text" }
  rules: [{expression: arguments.size < 10, message: Too large}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {flag: "true"}
---
apiVersion: random.lota-operator.io/v1alpha1
kind: RandomPassword
metadata: {name: app}
spec: {provider: random, length: 20}
---
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlRole
metadata: {name: app}
spec:
  provider: platform/pg
  valuesFrom:
    - {name: password, targetPath: password, resourceRef: {kind: RandomPassword, name: app, path: result}}
    - {targetPath: name, template: "app-{{ sha256 .inputs.password }}"}
    - {targetPath: superuser, secretKeyRef: {name: elsewhere, key: flag}}
