terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
    random     = { source = "hashicorp/random" }
  }
}

variable "name" {
  description = "What all of it is called."
  type        = string
}
variable "readers" { default = 0 }
variable "note" { default = "none" }

resource "random_password" "this" {
  length  = 20
  special = false
  keepers = { note = var.note }
}

resource "postgresql_role" "owner" {
  name     = var.name
  login    = true
  password = random_password.this.result
}

resource "postgresql_role" "reader" {
  count = var.readers
  name  = "${var.name}_reader${count.index}"
}

resource "postgresql_database" "this" {
  name  = var.name
  owner = postgresql_role.owner.name
}

output "password" {
  value     = random_password.this.result
  sensitive = true
}
