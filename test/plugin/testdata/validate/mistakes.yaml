apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlRole
metadata: {name: types}
spec:
  provider: platform/pg
  name: a
  connection_limit: "5" # spec.connection_limit must be of type number
  logn: true # spec.logn did you mean login
  password: [hunter2] # spec.password must be of type string
  lifecycle:
    onDelete: Keep # spec.lifecycle.onDelete supported values
---
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlRole
metadata: {name: required}
spec: # spec.name is required
  provider: platform/pg
  login: true
---
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlRole
metadata: {name: provider}
spec:
  provider: platform/pg
  name: a
  connection_limit: -5 # spec.connection_limit at least (-1)
---
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlRole
metadata: {name: rule}
spec: # spec No superuser
  provider: platform/pg
  name: a
  valuesFrom: [{targetPath: superuser, configMapKeyRef: {name: settings, key: flag}}]
---
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlRole
metadata: {name: target}
spec:
  provider: platform/pg
  name: a
  valuesFrom:
    - targetPath: pasword # spec.valuesFrom[0].targetPath did you mean password
      secretKeyRef: {name: a, key: b}
---
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlRole
metadata: {name: kinds}
spec:
  provider: platform/pg
  name: a
  valuesFrom:
    - targetPath: password
      resourceRef:
        kind: RandomPasword # spec.valuesFrom[0].resourceRef.kind did you mean RandomPassword
        name: app
        path: result
    - targetPath: login
      configMapKeyRef: {name: settings, key: absent} # spec.valuesFrom[1].configMapKeyRef.key has no key
  dependsOn:
    - {kind: RandomPet, name: absent} # spec.dependsOn[0].name is in none of the files
---
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlRole
metadata: {name: path}
spec:
  provider: platform/pg
  name: a
  valuesFrom:
    - targetPath: password
      resourceRef: {group: modules, kind: App, name: large, path: uri} # spec.valuesFrom[0].resourceRef.path did you mean url
---
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlRole
metadata: {name: template}
spec:
  provider: platform/pg
  name: a
  writeSecret:
    name: out
    data:
      user: "{{ .attributes.nmae }}" # spec.writeSecret.data["user"] did you mean name
---
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlRole
metadata: {name: input}
spec:
  provider: platform/pg
  valuesFrom:
    - {name: secret, secretKeyRef: {name: a, key: b}}
    - targetPath: name
      template: "{{ .inputs.secret }}{{ .inputs.secert }}" # spec.valuesFrom[1].template did you mean secret
---
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlRole
metadata: {name: cycle}
spec: # spec leads back to it
  provider: platform/pg
  name: a
  dependsOn: [{kind: PostgresqlRole, name: cycle}]
---
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlRole
metadata: {name: namespace, namespace: other}
spec:
  provider: platform/pg # spec.provider does not serve the namespace
  name: a
---
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlServer # kind does not select
metadata: {name: unselected}
spec:
  provider: platform/pg
  server_name: a
---
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlRol # kind did you mean PostgresqlRole
metadata: {name: misspelt}
spec:
  provider: platform/pg
  name: a
---
apiVersion: modules.lota-operator.io/v1alpha1
kind: App
metadata: {name: large}
spec: {size: 11} # spec Too large
---
apiVersion: lotaprovider.lota-operator.io/v1alpha1
kind: LotaProvider
metadata: {name: broken}
spec:
  name: random
  version: 3.9.0
  rules:
    - expression: "1 <" # spec.rules[0].expression Syntax error
