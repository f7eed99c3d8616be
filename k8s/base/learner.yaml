# Trains the model. One copy is active, and the other stands by.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: newsvec-learner
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: learner
  template:
    metadata:
      labels:
        app.kubernetes.io/component: learner
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
    spec:
      containers:
        - name: newsvec
          args: [worker, learner]
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {cpu: "2", memory: 4Gi} # a migration holds the whole window
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: newsvec-learner
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: learner
