# promtool's unit tests of the alert rules. A sample is taken every 5 minutes: three to a slot.
rule_files:
  - ../../monitoring/alerts.yaml
evaluation_interval: 1m
tests:
  - name: a stale feed fires once for its deployment, and a short spell does not
    interval: 5m
    input_series:
      - {series: 'newsvec_feed_stale{namespace="a", feed="english", pod="1"}', values: 0 0 1 1 1 1 0}
      - {series: 'newsvec_feed_stale{namespace="a", feed="english", pod="2"}', values: 0 0 1 1 1 1 0}
      - {series: 'newsvec_feed_stale{namespace="a", feed="translation", pod="1"}', values: 0+0x6}
      - {series: 'newsvec_feed_stale{namespace="b", feed="english", pod="1"}', values: 0 0 0 0 1 0 0}
    alert_rule_test:
      - {eval_time: 19m, alertname: NewsvecFeedStale}
      - eval_time: 22m
        alertname: NewsvecFeedStale
        exp_alerts:
          - exp_labels: {namespace: a, feed: english, severity: critical}
            exp_annotations: {summary: The latest news of the feed english is over 45 minutes old.}
      - {eval_time: 30m, alertname: NewsvecFeedStale}

  - name: lag fires for a role that is stuck, but not for bursts or a backlog that is draining
    interval: 5m
    input_series:
      # The matcher's pod is replaced on the way.
      - {series: 'newsvec_consumer_lag{role="matcher", pod="1"}', values: 0 3 3 3 6 stale}
      - {series: 'newsvec_consumer_lag{role="matcher", pod="2"}', values: _ _ _ _ _ 6 6 9 9 9}
      - {series: 'newsvec_consumer_lag{role="embedder"}', values: 0 0 0 0 4 0 0 5 5 0}
      - {series: 'newsvec_consumer_lag{role="learner"}', values: 900-50x9}
      # This learner only waits for another role.
      - {series: 'newsvec_consumer_lag{namespace="b", role="learner"}', values: 1+1x9}
      - {series: 'newsvec_holdup{namespace="b", role="learner"}', values: 0+0x9}
    alert_rule_test:
      - {eval_time: 20m, alertname: NewsvecLagGrowing}
      - eval_time: 42m
        alertname: NewsvecLagGrowing
        exp_alerts:
          - exp_labels: {role: matcher, severity: warning}
            exp_annotations: {summary: Work is piling up for the role matcher.}

  - name: rejects fire when they are both many and a large share
    interval: 5m
    input_series:
      - {series: 'newsvec_articles_total{namespace="rising"}', values: 0+400x36}
      - {series: 'newsvec_rejects_total{namespace="rising"}', values: 0+1x18 60+40x17}
      - {series: 'newsvec_articles_total{namespace="backfill"}', values: 0+90000x36}
      - {series: 'newsvec_rejects_total{namespace="backfill"}', values: 0+100x36}
      - {series: 'newsvec_articles_total{namespace="quiet"}', values: 0+2x36}
      - {series: 'newsvec_rejects_total{namespace="quiet"}', values: 0+1x36}
      - {series: 'newsvec_articles_total{namespace="all-rejected"}', values: 0+0x36}
      - {series: 'newsvec_rejects_total{namespace="all-rejected"}', values: 0+0x18 400+400x17}
    alert_rule_test:
      - {eval_time: 90m, alertname: NewsvecRejectsRising}
      - eval_time: 120m
        alertname: NewsvecRejectsRising
        exp_alerts:
          - exp_labels: {namespace: rising, severity: warning}
            exp_annotations: &rejects
              summary: In the last hour there were over 2 rejects for every 100 articles.
          - exp_labels: {namespace: all-rejected, severity: warning}
            exp_annotations: *rejects

  - name: a role is down when its last copy goes, or never came, but not for a restart
    interval: 5m
    input_series:
      - {series: 'newsvec_workers{role="ingest"}', values: 0+0x9}
      - {series: 'newsvec_workers{role="learner"}', values: 2 1 0 1 2 2}
    alert_rule_test:
      - eval_time: 14m
        alertname: NewsvecRoleDown
        exp_alerts:
          - exp_labels: {role: ingest, severity: critical}
            exp_annotations: {summary: The role ingest has no worker.}

  - name: lanes that stay unheld fire, and a takeover does not
    interval: 5m
    input_series:
      - {series: 'newsvec_unheld_lanes{namespace="a", pod="1"}', values: 0 3 3 3 0}
      - {series: 'newsvec_unheld_lanes{namespace="a", pod="2"}', values: 0 3 3 3 0}
      - {series: 'newsvec_unheld_lanes{namespace="b", pod="3"}', values: 0 6 0 6 0}
    alert_rule_test:
      - eval_time: 17m
        alertname: NewsvecLanesUnheld
        exp_alerts:
          - exp_labels: {namespace: a, severity: critical}
            exp_annotations:
              summary: No shard holds 3 of the window's lanes, so nothing is matched.
      - {eval_time: 20m, alertname: NewsvecLanesUnheld}

  - name: an outage names what is out of reach, and a short one does not fire
    interval: 5m
    input_series:
      - {series: 'newsvec_outage{of="servers"}', values: 0 1 1 1}
      - {series: 'newsvec_outage{of="feed"}', values: 0 0 1 0}
    alert_rule_test:
      - eval_time: 14m
        alertname: NewsvecOutage
        exp_alerts:
          - exp_labels: {of: servers, severity: critical}
            exp_annotations: {summary: Workers cannot reach the servers.}

  - name: a deployment is silent when its last process goes
    interval: 5m
    input_series:
      - {series: 'newsvec_feed_stale{namespace="a", pod="1"}', values: 0 0 stale}
      - {series: 'newsvec_feed_stale{namespace="b", pod="2"}', values: 0 0 stale}
      - {series: 'newsvec_feed_stale{namespace="b", pod="3"}', values: 0+0x9}
    alert_rule_test:
      - {eval_time: 15m, alertname: NewsvecSilent}
      - eval_time: 25m
        alertname: NewsvecSilent
        exp_alerts:
          - exp_labels: {namespace: a, severity: critical}
            exp_annotations: {summary: No process is reporting.}
