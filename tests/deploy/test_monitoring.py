def test_prometheus_accepts_its_configuration_and_the_rules(run):
    assert "rules found" in run("promtool", "check", "config", "monitoring/prometheus.yaml")


def test_alerts_fire_when_they_should_and_only_then(run):
    assert "SUCCESS" in run("promtool", "test", "rules", "tests/deploy/alerts.yaml")
