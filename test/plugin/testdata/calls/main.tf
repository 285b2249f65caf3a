terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
    random     = { source = "hashicorp/random", version = "3.9.0" }
  }
}

variable "port" {}
variable "prefix" {}
variable "admin_password" { sensitive = true }
variable "note" { sensitive = true }

provider "postgresql" {
  alias    = "main"
  host     = "127.0.0.1"
  port     = var.port
  password = var.admin_password
  sslmode  = "disable"
}

module "orders" {
  source    = "./app"
  providers = { postgresql = postgresql.main, random = random }
  name      = "${var.prefix}_orders"
  readers   = 1
  note      = var.note
}

module "regional" {
  for_each  = toset(["eu"])
  source    = "./app"
  providers = { postgresql = postgresql.main, random = random }
  name      = "${var.prefix}_${each.key}"
}

output "password" {
  value     = module.orders.password
  sensitive = true
}
