# The kind Book: a Deployment and its Service, behind an Envoy proxy with its ConfigMap and Service.
# This file is an administrator's. It needs providers/kubernetes.yaml, whose account reaches the namespace bookstore. A team then writes:
#
#   apiVersion: modules.lota-operator.io/v1alpha1
#   kind: Book
#   metadata: {name: novels}
#   spec:
#     deploymentName: novels
#     replicas: 2
#     container: {name: server, image: nginx, ports: [{containerPort: 80}]}
apiVersion: lotaprovider.lota-operator.io/v1alpha1
kind: LotaModule
metadata: {name: book}
spec:
  kind: Book
  providers: [{name: kubernetes, provider: kubernetes}]
  fixed: [{name: namespace, value: bookstore}]
  source:
    files:
      main.tf: |
        variable "namespace" { type = string }
        variable "deploymentName" {
          description = "The name of the Deployment and its Service. The proxy's end in -proxy."
          type        = string
        }
        variable "replicas" {
          type    = number
          default = 1
        }
        variable "container" {
          description = "The proxy forwards to its first port."
          type        = object({ name = string, image = string, ports = list(object({ containerPort = number })) })
          validation {
            condition     = length(var.container.ports) > 0
            error_message = "The container needs a port."
          }
        }

        locals {
          proxy = "${var.deploymentName}-proxy"
          envoy = yamlencode({ static_resources = {
            listeners = [{
              address = { socket_address = { address = "0.0.0.0", port_value = 8080 } }
              filter_chains = [{ filters = [{
                name         = "envoy.filters.network.tcp_proxy"
                typed_config = { "@type" = "type.googleapis.com/envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy", stat_prefix = "book", cluster = "book" }
              }] }]
            }]
            clusters = [{
              name = "book"
              load_assignment = { cluster_name = "book", endpoints = [{ lb_endpoints = [{ endpoint = { address = { socket_address = {
                address = kubernetes_service_v1.book.spec[0].cluster_ip, port_value = var.container.ports[0].containerPort
              } } } }] }] }
            }]
          } })
        }

        resource "kubernetes_deployment_v1" "book" {
          wait_for_rollout = false
          metadata {
            name      = var.deploymentName
            namespace = var.namespace
          }
          spec {
            replicas = var.replicas
            selector { match_labels = { app = var.deploymentName } }
            template {
              metadata { labels = { app = var.deploymentName } }
              spec {
                container {
                  name  = var.container.name
                  image = var.container.image
                  dynamic "port" {
                    for_each = var.container.ports
                    content { container_port = port.value.containerPort }
                  }
                }
              }
            }
          }
        }

        resource "kubernetes_service_v1" "book" {
          metadata {
            name      = var.deploymentName
            namespace = var.namespace
          }
          spec {
            selector = { app = var.deploymentName }
            dynamic "port" {
              for_each = var.container.ports
              content {
                name = "port-${port.value.containerPort}"
                port = port.value.containerPort
              }
            }
          }
        }

        resource "kubernetes_config_map_v1" "proxy" {
          metadata {
            name      = local.proxy
            namespace = var.namespace
          }
          data = { "envoy.yaml" = local.envoy }
        }

        resource "kubernetes_deployment_v1" "proxy" {
          wait_for_rollout = false
          metadata {
            name      = local.proxy
            namespace = var.namespace
          }
          spec {
            selector { match_labels = { app = local.proxy } }
            template {
              metadata {
                labels = { app = local.proxy }
                # Envoy reads its file once, so a new one must restart it.
                annotations = { config = sha256(local.envoy) }
              }
              spec {
                container {
                  name  = "envoy"
                  image = "envoyproxy/envoy:v1.34.1"
                  port { container_port = 8080 }
                  volume_mount {
                    name       = "config"
                    mount_path = "/etc/envoy"
                  }
                }
                volume {
                  name = "config"
                  config_map { name = kubernetes_config_map_v1.proxy.metadata[0].name }
                }
              }
            }
          }
        }

        resource "kubernetes_service_v1" "proxy" {
          wait_for_load_balancer = false
          metadata {
            name      = local.proxy
            namespace = var.namespace
          }
          spec {
            type     = "LoadBalancer"
            selector = { app = local.proxy }
            port {
              port        = 80
              target_port = 8080
            }
          }
        }

        output "service" { value = kubernetes_service_v1.proxy.metadata[0].name }
