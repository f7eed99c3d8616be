# The seven roles. An overlay adds NEWSVEC_KAFKA; the Secret `newsvec` is made by hand, so that no
# password is ever committed. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: newsvec
labels:
  - pairs:
      app.kubernetes.io/name: newsvec
    includeSelectors: true
resources:
  - namespace.yaml
  - ingest.yaml
  - parser.yaml
  - learner.yaml
  - embedder.yaml
  - shard.yaml
  - matcher.yaml
  - dashboard.yaml
patches:
  - path: every-role.yaml
    target:
      kind: Deployment
# The generated name holds a hash of the settings, so changing one restarts the pods.
configMapGenerator:
  - name: newsvec
    literals:
      - NEWSVEC_HOST=0.0.0.0
      - NEWSVEC_PORT=8000
      - NEWSVEC_PREFIX=newsvec
