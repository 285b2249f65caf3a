# A login that is rotated with no moment at which the Secret reports-login fails.
# It needs providers/random.yaml and providers/postgresql.yaml.
#
# A role has one password, so each rotation makes a new role: reports_1, reports_2, and so on. To rotate:
#
#   kubectl patch randompassword reports --type=merge -p '{"spec":{"keepers":{"rotation":"2"}}}'
#   kubectl annotate --overwrite postgresqlrole reports-login lota-operator.io/replace=2
#
# LOTA makes the new role, writes it to the Secret, and drops the old one a few seconds later.
apiVersion: random.lota-operator.io/v1alpha1
kind: RandomPassword
metadata: {name: reports}
spec:
  provider: random
  length: 32
  keepers: {rotation: "1"}
  lifecycle:
    autoApprove: [keepers]
---
# Grant to this role. It stays, and owns what the logins make.
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlRole
metadata: {name: reports}
spec:
  provider: pg-apps
  name: reports
---
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlRole
metadata: {name: reports-login}
spec:
  provider: pg-apps
  login: true
  roles: [reports]
  valuesFrom:
    - targetPath: assume_role
      resourceRef: {kind: PostgresqlRole, name: reports, path: name}
    - targetPath: password
      resourceRef: {kind: RandomPassword, name: reports, path: result}
    - name: rotation
      resourceRef: {kind: RandomPassword, name: reports, path: keepers.rotation}
    - targetPath: name
      template: "reports_{{ .inputs.rotation }}"
  lifecycle:
    createBeforeDestroy: true
    # The provider would change these two in place, which would cut off every client. Now only a new role gets them.
    ignoreChanges: [name, password]
    # A login owns nothing, so replacing it loses nothing.
    requireApproval: Never
  writeSecret:
    name: reports-login
    data:
      username: "{{ .attributes.name }}"
      password: "{{ .attributes.password }}"
