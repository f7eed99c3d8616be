# These servers ask for no password, so only pods of this namespace may reach them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: servers
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [kafka, redis]}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
