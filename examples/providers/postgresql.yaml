# The server of docker-compose.yml. Its address is in a ConfigMap, because app-database.yaml needs it too.
apiVersion: v1
kind: ConfigMap
metadata: {name: pg-apps}
data:
  host: postgres
  port: "5432"
  sslmode: disable
---
apiVersion: v1
kind: Secret
metadata: {name: pg-apps}
stringData:
  password: mypassword
---
apiVersion: lotaprovider.lota-operator.io/v1alpha1
kind: LotaProvider
metadata: {name: pg-apps}
spec:
  name: postgresql
  version: 1.26.0
  schema:
    - {name: host, valueFrom: {configMapKeyRef: {name: pg-apps, key: host}}}
    - {name: port, valueFrom: {configMapKeyRef: {name: pg-apps, key: port}}}
    - {name: sslmode, valueFrom: {configMapKeyRef: {name: pg-apps, key: sslmode}}}
    - {name: password, valueFrom: {secretKeyRef: {name: pg-apps, key: password}}}
  resources:
    include: [postgresql_role, postgresql_database, postgresql_schema, postgresql_grant]
  # Deleting an object keeps its resource, so applying it again undoes the deletion. Set Destroy on one to be rid of it.
  defaults: {onDelete: Retain, onMissing: Hold}
  # Where a create puts its resource, so that one that is cut off needs no person.
  expectIDs:
    postgresql_role: "{{ .arguments.name }}"
    postgresql_database: "{{ .arguments.name }}"
    postgresql_schema: "{{ .arguments.database }}.{{ .arguments.name }}"
