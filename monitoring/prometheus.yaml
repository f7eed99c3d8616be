# Prometheus's configuration for compose.yaml.
global:
  scrape_interval: 15s
rule_files:
  - alerts.yaml
scrape_configs:
  - job_name: newsvec
    dns_sd_configs: # a service's name has an address for each replica
      - names: [ingest, parser, learner, embedder, shard, matcher]
        type: A
        port: 8000
