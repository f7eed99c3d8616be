# The dashboard and the API. It will not start without NEWSVEC_TOKEN in the Secret.
# Each copy builds a catalog of the topics in /tmp, which is what the storage is for.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: newsvec-dashboard
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: dashboard
  template:
    metadata:
      labels:
        app.kubernetes.io/component: dashboard
    spec:
      containers:
        - name: newsvec
          args: [worker, dashboard]
          resources:
            requests: {cpu: 250m, memory: 1Gi, ephemeral-storage: 10Gi}
            limits: {cpu: "2", memory: 4Gi, ephemeral-storage: 30Gi}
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
