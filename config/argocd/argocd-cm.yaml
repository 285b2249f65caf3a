# Health checks for LotaProvider and for every generated kind. Merge this key into Argo CD's
# argocd-cm. It is the only form of the setting that takes a wildcard.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
  namespace: argocd
data:
  resource.customizations: |
    "*.lota-operator.io/*":
      health.lua: |
        -- Reasons that end by themselves, and ones that wait for a person on purpose. All others are faults.
        local states = {
          Progressing = "Progressing", WaitingForInput = "Progressing", ProviderNotReady = "Progressing", InUse = "Progressing",
          Standby = "Progressing", NewInstallation = "Progressing",
          Suspended = "Suspended", AwaitingApproval = "Suspended",
        }
        local status = obj.status or {}
        for _, condition in ipairs(status.conditions or {}) do
          if condition.type == "Ready" and condition.observedGeneration == obj.metadata.generation then
            if condition.status == "True" then
              return {status = "Healthy", message = condition.message}
            end
            return {status = states[condition.reason] or "Degraded", message = condition.reason .. ": " .. condition.message}
          end
        end
        return {status = "Progressing", message = "The operator has not seen this generation yet."}
