from diva_platform.backends.cluster.backend import ClusterBackend


class SlurmBackend(ClusterBackend):
    name = "slurm"
