# An app's database: password -> role -> database -> schema -> grants -> the Secret orders-database.
# It needs providers/random.yaml and providers/postgresql.yaml.
#
# To rotate the password, change the keeper. The role follows, and then the Secret:
#
#   kubectl patch randompassword orders --type=merge -p '{"spec":{"keepers":{"rotation":"2"}}}'
apiVersion: random.lota-operator.io/v1alpha1
kind: RandomPassword
metadata: {name: orders}
spec:
  provider: random
  length: 32
  keepers: {rotation: "1"}
  lifecycle:
    autoApprove: [keepers]
    onDelete: Retain    # as the provider pg-apps has it for the others, so that applying this file again undoes its deletion
---
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlRole
metadata: {name: orders}
spec:
  provider: pg-apps
  name: orders
  login: true
  search_path: [app]
  valuesFrom:
    - targetPath: password
      resourceRef: {kind: RandomPassword, name: orders, path: result}
---
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlDatabase
metadata: {name: orders}
spec:
  provider: pg-apps
  valuesFrom:
    - targetPath: name
      resourceRef: {kind: PostgresqlRole, name: orders, path: name}
---
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlSchema
metadata: {name: orders}
spec:
  provider: pg-apps
  name: app
  valuesFrom:
    - targetPath: database
      resourceRef: {kind: PostgresqlDatabase, name: orders, path: name}
---
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlGrant
metadata: {name: orders-connect}
spec:
  provider: pg-apps
  object_type: database
  privileges: [CONNECT]
  valuesFrom:
    - targetPath: role
      resourceRef: {kind: PostgresqlRole, name: orders, path: name}
    - targetPath: database
      resourceRef: {kind: PostgresqlDatabase, name: orders, path: name}
---
# The last link writes the Secret, so it appears only once the URL works.
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlGrant
metadata: {name: orders-schema}
spec:
  provider: pg-apps
  object_type: schema
  privileges: [USAGE, CREATE]
  dependsOn:
    - {kind: PostgresqlGrant, name: orders-connect}
  valuesFrom:
    - targetPath: role
      resourceRef: {kind: PostgresqlRole, name: orders, path: name}
    - targetPath: database
      resourceRef: {kind: PostgresqlSchema, name: orders, path: database}
    - targetPath: schema
      resourceRef: {kind: PostgresqlSchema, name: orders, path: name}
    # From the role, so that the Secret never holds a password that the server does not know yet.
    - name: password
      resourceRef: {kind: PostgresqlRole, name: orders, path: password}
    - {name: host, configMapKeyRef: {name: pg-apps, key: host}}
    - {name: port, configMapKeyRef: {name: pg-apps, key: port}}
    - {name: sslmode, configMapKeyRef: {name: pg-apps, key: sslmode}}
  writeSecret:
    name: orders-database
    data:
      url: "postgres://{{ .attributes.role }}:{{ urlquery .inputs.password }}@{{ .inputs.host }}:{{ .inputs.port }}/{{ .attributes.database }}?sslmode={{ .inputs.sslmode }}"
