# Shards hold the window between them, and search it. When one is lost, the rest take on its lanes,
# so leave each room to grow. With more than two, see "Shards" in docs/deployment.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: newsvec-shard
spec:
  replicas: 2 # up to the partitions of `lanes`; any more would be idle
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/component: shard
  template:
    metadata:
      labels:
        app.kubernetes.io/component: shard
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
    spec:
      containers:
        - name: newsvec
          args: [worker, shard]
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {cpu: "2", memory: 4Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: newsvec-shard
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: shard
