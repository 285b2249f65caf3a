resource "postgresql_role" "this" { name = "${var.prefix}_owner" }

resource "postgresql_role" "reader" { name = "${var.prefix}_reader" }

resource "postgresql_role" "leaf" {
  name             = "${var.prefix}_app"
  login            = true
  inherit          = false
  password         = random_password.this.result
  connection_limit = 0
  lifecycle { ignore_changes = [valid_until] }
}

resource "postgresql_database" "this" {
  name = var.prefix
  lifecycle { prevent_destroy = true }
}

resource "postgresql_database" "leaf" {
  name              = "${var.prefix}_other"
  owner             = postgresql_role.this.name
  allow_connections = false
}

resource "postgresql_schema" "leaf" {
  name     = "sales"
  database = postgresql_database.this.name
  owner    = postgresql_role.this.name
}

resource "postgresql_grant" "this" {
  role        = postgresql_role.reader.name
  database    = postgresql_database.this.name
  object_type = "database"
  privileges  = ["CONNECT"]
}

resource "postgresql_default_privileges" "leaf" {
  role        = postgresql_role.reader.name
  owner       = postgresql_role.this.name
  database    = postgresql_database.this.name
  object_type = "table"
  privileges  = ["SELECT"]
}

resource "postgresql_extension" "leaf" {
  name     = "citext"
  database = postgresql_database.this.name
}
