"""What the backends without an engine share: Apptainer, Slurm and Kubernetes."""
