apiVersion: v1
kind: Namespace
metadata:
  name: diva
  labels:
    # A run's first container needs NET_ADMIN to remove the pod's network. With DIVA_KUBERNETES_POLICY_ONLY, the level
    # `baseline` is enough.
    pod-security.kubernetes.io/enforce: privileged
