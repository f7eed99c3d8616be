# Parsers download and parse GDELT's slots for ingest, which does that itself while there is none.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: newsvec-parser
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: parser
  template:
    metadata:
      labels:
        app.kubernetes.io/component: parser
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
    spec:
      containers:
        - name: newsvec
          args: [worker, parser]
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {cpu: "2", memory: 2Gi}
