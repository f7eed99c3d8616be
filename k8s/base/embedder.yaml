# Embedders share the work. The autoscaler sets their number.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: newsvec-embedder
spec:
  selector:
    matchLabels:
      app.kubernetes.io/component: embedder
  template:
    metadata:
      labels:
        app.kubernetes.io/component: embedder
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
    spec:
      containers:
        - name: newsvec
          args: [worker, embedder]
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {cpu: "1", memory: 2Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: newsvec-embedder
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: embedder
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: newsvec-embedder
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: newsvec-embedder
  minReplicas: 2
  maxReplicas: 12 # the partitions of `chunks`; any more would be idle
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 70
  behavior:
    scaleUp:
      # A live slot is a burst of seconds, and each change of size pauses the whole group.
      stabilizationWindowSeconds: 120
