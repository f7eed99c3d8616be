# Makes matches and stories of the shards' hits. One copy is active, and the other stands by.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: newsvec-matcher
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: matcher
  template:
    metadata:
      labels:
        app.kubernetes.io/component: matcher
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
    spec:
      containers:
        - name: newsvec
          args: [worker, matcher, --sharded]
          resources:
            # The emptyDir at /tmp holds a file of 768 bytes for each article in the window.
            requests: {cpu: 250m, memory: 1Gi, ephemeral-storage: 2Gi}
            limits: {cpu: "2", memory: 4Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: newsvec-matcher
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: matcher
