# One PostgreSQL server for three teams. Each team has only the role edit, in its own namespace, and names
# this provider as platform/pg-teams. All that a team makes, names or imports starts with its namespace and
# an underscore. No namespace has an underscore, so no team's prefix is the start of another's.
#
# PostgreSQL lets every role connect to a new database, and do nothing in it. To close that too,
# a team grants the role public no privileges on its database.
apiVersion: v1
kind: Secret
metadata: {name: pg-teams, namespace: platform}
stringData:
  password: mypassword
---
apiVersion: lotaprovider.lota-operator.io/v1alpha1
kind: LotaProvider
metadata: {name: pg-teams, namespace: platform}
spec:
  name: postgresql
  version: 1.26.0
  schema:
    - {name: host, value: postgres}
    - {name: port, value: 5432}
    - {name: sslmode, value: disable}
    - {name: password, valueFrom: {secretKeyRef: {name: pg-teams, key: password}}}
  allowedNamespaces: [shop, blog, mail]
  resources:
    include: [postgresql_role, postgresql_database, postgresql_schema, postgresql_grant]
  defaults: {onDelete: Retain, onMissing: Hold}
  expectIDs:
    postgresql_role: "{{ .arguments.name }}"
    postgresql_database: "{{ .arguments.name }}"
  rules:
    # Each type has a list of what may be set. A list of what may not would miss what a later version adds.
    - types: [postgresql_role]
      expression: >-
        arguments.all(name,
          name in ["name", "login", "password", "password_wo", "password_wo_version", "connection_limit", "valid_until", "roles", "assume_role", "inherit"] ||
          name in ["superuser", "create_role", "create_database", "replication", "bypass_row_level_security"] && arguments[name] == false)
      message: A role may have a login, a password, limits and memberships. It may not be a superuser, or have other powers
    - types: [postgresql_database]
      expression: arguments.all(name, name in ["name", "owner", "connection_limit", "allow_connections"])
      message: A database may have an owner and limits, and no template
    - types: [postgresql_schema]
      expression: >-
        has(arguments.database) &&
        arguments.all(name, name in ["name", "database", "owner", "if_not_exists", "drop_cascade"] || arguments[name] == [])
      message: A schema needs a database, and may have an owner
    - types: [postgresql_grant]
      expression: >-
        arguments.object_type in ["database", "schema", "table", "sequence"] &&
        (arguments.role.startsWith(object.namespace + "_") || arguments.role == "public" && size(arguments.privileges) == 0)
      message: A grant is on a database, a schema, tables or sequences, and to a role of your own
    - types: [postgresql_schema, postgresql_grant]
      expression: '!arguments.?schema.orValue(arguments.?name.orValue("")).matches("^(pg_|information_schema$)")'
      message: PostgreSQL's own schemas are off limits, since their tables are about the whole server
    - types: [postgresql_role, postgresql_database]
      expression: arguments.name.matches("^" + object.namespace + "_[a-z0-9_-]*$")
      message: The name must start with your namespace and an underscore, and be in lower case
    - expression: >-
        (["database", "owner", "assume_role"].filter(name, name in arguments).map(name, arguments[name]) + arguments.?roles.orValue([]))
          .all(other, other.startsWith(object.namespace + "_"))
      message: Each database and role that you name must be your own
    - expression: importID == "" || importID.startsWith(object.namespace + "_")
      message: You may import only what starts with your namespace and an underscore
