# It holds DIVA_SHARED_DIR. A run's pod gets only its own folders of it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: diva-runs}
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 200Gi}
