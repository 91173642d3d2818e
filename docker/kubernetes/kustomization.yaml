# The platform on Kubernetes. docs/kubernetes.md says what to create first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: diva
resources: [namespace.yaml, roles.yaml, admission-policy.yaml, network-policy.yaml, claim.yaml, server.yaml, worker.yaml]
images:
  # Build it from docker/server/Dockerfile, and name your copy here. One in a public registry would be a stranger's.
  - {name: diva-platform, newName: registry.invalid/diva-platform}
