# Some network plugins accept this and do nothing, so by default a run's pod also loses its interfaces.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: diva-runs}
spec:
  podSelector:
    matchLabels: {diva-platform/network: none}
  policyTypes: [Ingress, Egress]
