# The kind AppDatabase: a password, a role, its database, a schema and grants, from one small object.
# This file is an administrator's. It needs providers/random.yaml and providers/postgresql.yaml. A team then writes:
#
#   apiVersion: modules.lota-operator.io/v1alpha1
#   kind: AppDatabase
#   metadata: {name: orders}
#   spec:
#     writeSecret: {name: orders-db}
apiVersion: lotaprovider.lota-operator.io/v1alpha1
kind: LotaModule
metadata: {name: app-database}
spec:
  kind: AppDatabase
  allowedNamespaces: ["*"]
  providers:
    - {name: postgresql, provider: pg-apps}
    - {name: random, provider: random}
  fixed:
    # No namespace or name has an underscore, so no two objects get the same database.
    - {name: name, template: "{{ .object.namespace }}_{{ .object.name }}"}
    - {name: host, valueFrom: {configMapKeyRef: {name: pg-apps, key: host}}}
    - {name: port, valueFrom: {configMapKeyRef: {name: pg-apps, key: port}}}
    - {name: sslmode, valueFrom: {configMapKeyRef: {name: pg-apps, key: sslmode}}}
  # Deleting an object keeps its database, and a database that has vanished is not made anew unasked.
  defaults: {onDelete: Retain, onMissing: Hold}
  rules:
    - expression: importID == "" || importID.startsWith(object.namespace + "_")
      message: You may import only what starts with your namespace and an underscore
  source:
    files:
      main.tf: |
        terraform {
          required_providers {
            postgresql = { source = "cyrilgdn/postgresql", version = ">= 1.22" }
            random     = { source = "hashicorp/random" }
          }
        }

        variable "name" {
          type = string
          validation {
            condition     = length(var.name) <= 63 && !startswith(var.name, "pg_")
            error_message = "The namespace and the name may have 62 characters together, and PostgreSQL keeps the namespace pg for itself."
          }
        }
        variable "host" { type = string }
        variable "port" { type = number }
        variable "sslmode" { type = string }

        variable "connection_limit" {
          description = "The most connections to the database."
          type        = number
          default     = 10
          validation {
            condition     = var.connection_limit >= 1 && var.connection_limit <= 100
            error_message = "connection_limit must be from 1 to 100."
          }
        }

        resource "random_password" "this" {
          length  = 32
          special = false
        }

        resource "postgresql_role" "this" {
          name        = var.name
          login       = true
          password    = random_password.this.result
          search_path = ["app"]
        }

        resource "postgresql_database" "this" {
          name             = postgresql_role.this.name
          connection_limit = var.connection_limit
        }

        resource "postgresql_schema" "app" {
          name         = "app"
          database     = postgresql_database.this.name
          drop_cascade = true
        }

        # PostgreSQL lets every role into a new database.
        resource "postgresql_grant" "nobody_else" {
          role        = "public"
          database    = postgresql_database.this.name
          object_type = "database"
          privileges  = []
        }

        resource "postgresql_grant" "connect" {
          role        = postgresql_role.this.name
          database    = postgresql_grant.nobody_else.database
          object_type = "database"
          privileges  = ["CONNECT"]
        }

        resource "postgresql_grant" "schema" {
          role        = postgresql_role.this.name
          database    = postgresql_grant.connect.database
          schema      = postgresql_schema.app.name
          object_type = "schema"
          privileges  = ["USAGE", "CREATE"]
        }

        output "host" { value = var.host }
        output "port" { value = var.port }
        output "database" { value = postgresql_database.this.name }
        output "username" { value = postgresql_role.this.name }
        output "password" {
          value     = random_password.this.result
          sensitive = true
        }
        output "url" {
          description = "Where the app connects."
          value       = "postgres://${var.name}:${random_password.this.result}@${var.host}:${var.port}/${var.name}?sslmode=${var.sslmode}"
          sensitive   = true
        }
