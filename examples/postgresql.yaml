# A provider, a role, and a database that the role owns.
#
#   kubectl apply -f examples/postgresql.yaml    # creates the provider; the other two kinds are unknown so far
#   kubectl wait lotaprovider/pg-prod --for=condition=Ready --timeout=5m
#   kubectl apply -f examples/postgresql.yaml
#
# The settings fit docker-compose.yml. providers/postgresql.yaml takes the password from a Secret.
apiVersion: lotaprovider.lota-operator.io/v1alpha1
kind: LotaProvider
metadata: {name: pg-prod}
spec:
  name: postgresql
  version: 1.26.0
  schema:
    - {name: host, value: postgres}
    - {name: port, value: 5432}
    - {name: password, value: mypassword}
    - {name: sslmode, value: disable}
  # Where a create puts its resource, so that one that is cut off needs no person.
  expectIDs:
    postgresql_role: "{{ .arguments.name }}"
    postgresql_database: "{{ .arguments.name }}"
---
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlRole
metadata: {name: shop-owner}
spec:
  provider: pg-prod
  name: shop-owner
---
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlDatabase
metadata: {name: shop}
spec:
  provider: pg-prod
  name: shop
  connection_limit: 20
  valuesFrom:
    - targetPath: owner
      resourceRef: {kind: PostgresqlRole, name: shop-owner, path: name}
