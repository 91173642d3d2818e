# The server never talks to Kubernetes.
apiVersion: v1
kind: ServiceAccount
metadata: {name: diva-server}
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: diva-worker}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: diva-worker}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: diva-worker}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: diva-worker}
subjects:
  - {kind: ServiceAccount, name: diva-worker}
