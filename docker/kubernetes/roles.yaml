apiVersion: v1
kind: ServiceAccount
metadata: {name: diva-worker}
---
# At its start, the server builds the bundled images in pods.
apiVersion: v1
kind: ServiceAccount
metadata: {name: diva-server}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: diva-runs}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: diva-runs}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: diva-runs}
subjects:
  - {kind: ServiceAccount, name: diva-worker}
  - {kind: ServiceAccount, name: diva-server}
