# A resource of each of many types. Those that are named "leaf" have no dependent, and the test deletes them.
terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}

variable "prefix" {}
variable "port" {}
variable "password" { sensitive = true }
variable "kubeconfig" {}
variable "aws" { type = map(string) }

provider "postgresql" {
  host     = "127.0.0.1"
  port     = var.port
  password = var.password
  sslmode  = "disable"
}

provider "kubernetes" { config_path = var.kubeconfig }

provider "aws" {
  region                  = var.aws.region
  access_key              = var.aws.access_key
  secret_key              = var.aws.secret_key
  skip_metadata_api_check = var.aws.skip_metadata_api_check
}
