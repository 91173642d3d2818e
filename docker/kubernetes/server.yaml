apiVersion: v1
kind: Service
metadata: {name: diva-server}
spec:
  selector: {app.kubernetes.io/name: diva-server}
  ports: [{port: 8000}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: diva-server}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: diva-server}
  template:
    metadata:
      labels: {app.kubernetes.io/name: diva-server}
    spec:
      serviceAccountName: diva-server
      # These would be variables such as DIVA_SERVER_PORT.
      enableServiceLinks: false
      imagePullSecrets: [{name: diva-registry}]
      securityContext: {seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: server
          image: diva-platform
          args: [serve, --no-worker, --host, 0.0.0.0, --port, "8000"]
          # The first start builds the bundled images, so no probe may restart it for being slow.
          readinessProbe:
            httpGet: {path: /api/health, port: 8000}
            periodSeconds: 5
            timeoutSeconds: 5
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
