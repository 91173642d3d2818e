from diva_platform.backends.cluster.backend import ClusterBackend


class KubernetesBackend(ClusterBackend):
    name = "kubernetes"
