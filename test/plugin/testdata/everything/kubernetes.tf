resource "kubernetes_namespace_v1" "this" {
  metadata { name = "${var.prefix}-apps" }
}

resource "kubernetes_config_map_v1" "leaf" {
  metadata {
    name      = "config-map"
    namespace = kubernetes_namespace_v1.this.id
  }
  data = { greeting = "hello $${name}" }
}

resource "kubernetes_secret_v1" "leaf" {
  metadata {
    name      = "secret"
    namespace = kubernetes_namespace_v1.this.id
  }
  data = { password = random_password.this.result }
}

resource "kubernetes_service_account_v1" "leaf" {
  metadata {
    name      = "service-account"
    namespace = kubernetes_namespace_v1.this.id
  }
  automount_service_account_token = false
}

resource "kubernetes_role_v1" "this" {
  metadata {
    name      = "role"
    namespace = kubernetes_namespace_v1.this.id
  }
  rule {
    api_groups = [""]
    resources  = ["pods"]
    verbs      = ["get"]
  }
}

resource "kubernetes_role_binding_v1" "leaf" {
  metadata {
    name      = "role-binding"
    namespace = kubernetes_namespace_v1.this.id
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "Role"
    name      = kubernetes_role_v1.this.metadata[0].name
  }
  subject {
    kind = "Group"
    name = "developers"
  }
}

resource "kubernetes_service_v1" "leaf" {
  metadata {
    name      = "service"
    namespace = kubernetes_namespace_v1.this.id
  }
  spec {
    selector = { app = "web" }
    port {
      port        = 80
      target_port = 8080
    }
  }
}

resource "kubernetes_network_policy_v1" "leaf" {
  metadata {
    name      = "network-policy"
    namespace = kubernetes_namespace_v1.this.id
  }
  spec {
    pod_selector {}
    policy_types = ["Ingress"]
  }
}

resource "kubernetes_deployment_v1" "leaf" {
  metadata {
    name      = "deployment"
    namespace = kubernetes_namespace_v1.this.id
  }
  wait_for_rollout = false
  spec {
    replicas = 2
    strategy { type = "Recreate" }
    selector { match_labels = { app = "web" } }
    template {
      metadata { labels = { app = "web" } }
      spec {
        automount_service_account_token = false
        container {
          name  = "web"
          image = "web:1"
          resources { limits = { memory = "64Mi" } }
          dynamic "env" {
            for_each = { A = "1", B = "" }
            content {
              name  = env.key
              value = env.value
            }
          }
        }
      }
    }
  }
}

resource "kubernetes_cron_job_v1" "leaf" {
  metadata {
    name      = "cron-job"
    namespace = kubernetes_namespace_v1.this.id
  }
  spec {
    schedule                  = "0 3 * * *"
    failed_jobs_history_limit = 0
    job_template {
      metadata {}
      spec {
        template {
          metadata {}
          spec {
            container {
              name  = "job"
              image = "job:1"
            }
          }
        }
      }
    }
  }
}
