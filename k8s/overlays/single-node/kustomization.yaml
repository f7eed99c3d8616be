# For trying newsvec out: one copy of each role, one Kafka node and one Redis, with no replication.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: newsvec
resources:
  - ../../base
  - kafka.yaml
  - redis.yaml
  - network-policy.yaml
configMapGenerator:
  - name: newsvec
    behavior: merge
    literals:
      - NEWSVEC_KAFKA=kafka:9092
      - NEWSVEC_REDIS=redis://redis:6379
replicas:
  - {name: newsvec-ingest, count: 1}
  - {name: newsvec-learner, count: 1}
  - {name: newsvec-shard, count: 1}
  - {name: newsvec-matcher, count: 1}
patches:
  - target:
      kind: HorizontalPodAutoscaler
    patch: |
      - {op: replace, path: /spec/minReplicas, value: 1}
