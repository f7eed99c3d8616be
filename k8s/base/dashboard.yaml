# The dashboard and the API. It will not start without NEWSVEC_TOKEN in the Secret.
# Its volume holds its catalog, and the archive of old stories, which cannot be made again.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: newsvec-dashboard
spec:
  replicas: 1
  strategy:
    type: Recreate # one node at a time can have the volume
  selector:
    matchLabels:
      app.kubernetes.io/component: dashboard
  template:
    metadata:
      labels:
        app.kubernetes.io/component: dashboard
    spec:
      securityContext:
        fsGroup: 10001
      containers:
        - name: newsvec
          args: [worker, dashboard]
          env:
            - {name: NEWSVEC_ARCHIVE, value: /data}
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {cpu: "2", memory: 4Gi}
          volumeMounts:
            - {name: archive, mountPath: /data}
      volumes:
        - name: archive
          persistentVolumeClaim: {claimName: newsvec-archive}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: newsvec-archive
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 30Gi # see Sizing in docs/performance.md
---
apiVersion: v1
kind: Service
metadata:
  name: newsvec-dashboard
spec:
  selector:
    app.kubernetes.io/component: dashboard
  ports:
    - name: http
      port: 8000
      targetPort: http
