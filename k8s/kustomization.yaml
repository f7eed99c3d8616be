# newsvec on a Kafka and a Redis that you already run. Fill in the image and the brokers.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: newsvec
resources:
  - base
images:
  - name: newsvec
    newName: newsvec
    newTag: 0.1.0
configMapGenerator:
  - name: newsvec
    behavior: merge
    literals:
      - NEWSVEC_KAFKA=kafka:9092
