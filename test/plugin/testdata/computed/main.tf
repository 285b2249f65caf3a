# Resources in whose states it is hard to tell what a person set.
variable "kubeconfig" {}
variable "namespace" {}
variable "secret" { sensitive = true }

provider "kubernetes" { config_path = var.kubeconfig }

resource "kubernetes_secret_v1" "this" {
  metadata {
    name      = "token"
    namespace = var.namespace
  }
  data = { token = var.secret }
}

resource "kubernetes_deployment_v1" "this" {
  wait_for_rollout = false
  metadata {
    name      = "web"
    namespace = var.namespace
  }
  spec {
    selector { match_labels = { app = "web" } }
    template {
      metadata { labels = { app = "web" } }
      spec {
        container {
          name  = "web"
          image = "web:1"
          port { container_port = 80 }
        }
        volume {
          name = "scratch"
          empty_dir {}
        }
      }
    }
  }
}

resource "time_rotating" "this" { rotation_minutes = 60 }
