apiVersion: apps/v1
kind: Deployment
metadata: {name: diva-worker}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: diva-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: diva-worker}
    spec:
      serviceAccountName: diva-worker
      # These would be variables such as DIVA_SERVER_PORT.
      enableServiceLinks: false
      imagePullSecrets: [{name: diva-registry}]
      securityContext: {seccompProfile: {type: RuntimeDefault}}
      # The runs under way may finish; after that, another worker starts them again.
      terminationGracePeriodSeconds: 900
      containers:
        - name: worker
          image: diva-platform
          args: [worker]
          # The database, the store, the registry and any other DIVA_* setting.
          envFrom:
            - secretRef: {name: diva-settings}
          env:
            - {name: DIVA_BACKEND, value: kubernetes}
            - {name: DIVA_HOME, value: /var/lib/diva}
            - {name: DIVA_SHARED_DIR, value: /shared}
            - {name: DIVA_KUBERNETES_PULL_SECRET, value: diva-registry}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            # A run's files belong to its image's user.
            capabilities: {drop: [ALL], add: [DAC_OVERRIDE, FOWNER]}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
          volumeMounts:
            - {name: shared, mountPath: /shared}
            - {name: home, mountPath: /var/lib/diva}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: shared, persistentVolumeClaim: {claimName: diva-runs}}
        # With PostgreSQL and S3, the home holds only scratch space and a cache of files.
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
