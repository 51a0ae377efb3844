# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: each finding raises one alert with its severity, however many servers have it, while it lasts
    interval: 1m
    input_series:
      - {series: 'fletch_finding{instance="one", environment="p", broker="b", address="sales", queue="orders", code="CONSUMERS_STALLED", severity="CRITICAL"}', values: _ 1 1 stale}
      - {series: 'fletch_finding{instance="two", environment="p", broker="b", address="sales", queue="orders", code="CONSUMERS_STALLED", severity="CRITICAL"}', values: _ 1 1 stale}
      - {series: 'fletch_finding{instance="one", environment="p", broker="b", code="DISK_NEARLY_FULL", severity="WARNING"}', values: _ 1 1 stale}
    alert_rule_test:
      - {eval_time: 0m, alertname: ArtemisFinding}
      - eval_time: 1m
        alertname: ArtemisFinding
        exp_alerts:
          - exp_labels: {severity: critical, environment: p, broker: b, address: sales, queue: orders, code: CONSUMERS_STALLED}
            exp_annotations:
              summary: CONSUMERS_STALLED on b, in orders
              description: The query findings says what is wrong, since when, and what to do.
          - exp_labels: {severity: warning, environment: p, broker: b, code: DISK_NEARLY_FULL}
            exp_annotations:
              summary: DISK_NEARLY_FULL on b
              description: The query findings says what is wrong, since when, and what to do.
      - {eval_time: 3m, alertname: ArtemisFinding}

  - name: dead letters that grow raise an alert, and those that lie or are drained do not
    interval: 1m
    input_series:
      - {series: 'fletch_queue_added_total{environment="p", broker="b", address="DLQ", queue="DLQ"}', values: 5x15 6+1x4 10x20}
      - {series: 'fletch_queue_depth{environment="p", broker="b", address="DLQ", queue="DLQ"}', values: 5x15 6+1x4 10x20}
      - {series: 'fletch_queue_added_total{environment="p", broker="b", address="drained.dlq", queue="drained.dlq"}', values: 0+5x40}
      - {series: 'fletch_queue_depth{environment="p", broker="b", address="drained.dlq", queue="drained.dlq"}', values: 0x40}
      - {series: 'fletch_queue_added_total{environment="p", broker="b", address="midland", queue="midland"}', values: 0+5x40}
      - {series: 'fletch_queue_depth{environment="p", broker="b", address="midland", queue="midland"}', values: 0+5x40}
    alert_rule_test:
      - {eval_time: 14m, alertname: ArtemisDeadLettersGrowing}
      - eval_time: 20m
        alertname: ArtemisDeadLettersGrowing
        exp_alerts:
          - exp_labels: {severity: warning, environment: p, broker: b, queue: DLQ}
            exp_annotations:
              summary: Dead letters are arriving in DLQ on b
              description: The queue's countByOriginalAddress says where they come from.
      - {eval_time: 35m, alertname: ArtemisDeadLettersGrowing}

  - name: a dead-letter queue that appears with messages raises an alert, unless its broker has only come back
    interval: 1m
    input_series:
      - {series: 'fletch_queue_depth{environment="p", broker="b", address="DLA", queue="DLQ.orders"}', values: _x19 500x30}
      - {series: 'fletch_broker_stale{environment="p", broker="b"}', values: 0x50}
      - {series: 'fletch_queue_depth{environment="p", broker="back", address="DLA", queue="DLQ.orders"}', values: _x19 500x30}
      - {series: 'fletch_broker_stale{environment="p", broker="back"}', values: 1x18 0x31}
    alert_rule_test:
      - eval_time: 22m
        alertname: ArtemisDeadLettersGrowing
        exp_alerts:
          - exp_labels: {severity: warning, environment: p, broker: b, queue: DLQ.orders}
            exp_annotations:
              summary: Dead letters are arriving in DLQ.orders on b
              description: The queue's countByOriginalAddress says where they come from.
      - {eval_time: 35m, alertname: ArtemisDeadLettersGrowing}

  - name: a broker that is up and whose queues are not listed raises an alert
    interval: 1m
    input_series:
      - {series: 'fletch_broker_up{environment="p", broker="b"}', values: 1x20}
      - {series: 'fletch_broker_stale{environment="p", broker="b"}', values: 1x20}
      - {series: 'fletch_broker_up{environment="p", broker="down"}', values: 0x20}
      - {series: 'fletch_broker_stale{environment="p", broker="down"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: ArtemisQueuesNotListed}
      - eval_time: 15m
        alertname: ArtemisQueuesNotListed
        exp_alerts:
          - exp_labels: {severity: warning, environment: p, broker: b}
            exp_annotations:
              summary: fletch cannot list the queues of b
              description: The notices of the queues query say why.

  - name: a backlog raises an alert only when it is due, lasts and has no consumer
    interval: 1m
    input_series:
      - {series: 'fletch_queue_depth{environment="p", broker="b", address="orders", queue="orders"}', values: 42x30}
      - {series: 'fletch_queue_scheduled{environment="p", broker="b", address="orders", queue="orders"}', values: 2x30}
      - {series: 'fletch_queue_consumers{environment="p", broker="b", address="orders", queue="orders"}', values: 0x19 1x10}
      - {series: 'fletch_queue_depth{environment="p", broker="b", address="later", queue="later"}', values: 9x30}
      - {series: 'fletch_queue_scheduled{environment="p", broker="b", address="later", queue="later"}', values: 9x30}
      - {series: 'fletch_queue_consumers{environment="p", broker="b", address="later", queue="later"}', values: 0x30}
      - {series: 'fletch_queue_depth{environment="p", broker="b", address="DLQ", queue="DLQ"}', values: 9x30}
      - {series: 'fletch_queue_scheduled{environment="p", broker="b", address="DLQ", queue="DLQ"}', values: 0x30}
      - {series: 'fletch_queue_consumers{environment="p", broker="b", address="DLQ", queue="DLQ"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 9m, alertname: ArtemisBacklogWithNoConsumer}
      - eval_time: 15m
        alertname: ArtemisBacklogWithNoConsumer
        exp_alerts:
          - exp_labels: {severity: warning, environment: p, broker: b, queue: orders}
            exp_annotations:
              summary: orders on b has 40 messages and no consumer
              description: Start its consumer. The queue's findings say what else may be wrong.
      - {eval_time: 21m, alertname: ArtemisBacklogWithNoConsumer}

  - name: a broker is down when no server has reached it for a minute
    interval: 1m
    input_series:
      - {series: 'fletch_broker_up{environment="p", broker="b", instance="one"}', values: 1 0x9}
      - {series: 'fletch_broker_up{environment="p", broker="b", instance="two"}', values: 1x4 0x5}
    alert_rule_test:
      - {eval_time: 5m, alertname: ArtemisBrokerDown}
      - eval_time: 6m
        alertname: ArtemisBrokerDown
        exp_alerts:
          - exp_labels: {severity: critical, environment: p, broker: b}
            exp_annotations:
              summary: fletch cannot use the broker b
              description: The broker's problem field, or fletch check, gives the cause and the remedy.

  - name: a transaction in doubt raises an alert only when it stays
    interval: 1m
    input_series:
      - {series: 'fletch_broker_transactions_in_doubt{environment="p", broker="b"}', values: 0 1 1 0 1x10}
    alert_rule_test:
      - {eval_time: 8m, alertname: ArtemisTransactionInDoubt}
      - eval_time: 9m
        alertname: ArtemisTransactionInDoubt
        exp_alerts:
          - exp_labels: {severity: warning, environment: p, broker: b}
            exp_annotations:
              summary: b has had a transaction in doubt for 5 minutes
              description: It pins its messages until it is resolved. The broker's transactions field lists it.

  - name: a link that stays down raises one alert, which does not ask for a consumer, and a short break none
    interval: 1m
    input_series:
      - {series: 'fletch_link_connected{environment="p", broker="b", kind="BRIDGE", link="out", queue="q"}', values: 0x15}
      - {series: 'fletch_link_backlog{environment="p", broker="b", kind="BRIDGE", link="out", queue="q"}', values: 5000x15}
      - {series: 'fletch_queue_depth{environment="p", broker="b", address="q", queue="q"}', values: 5000x15}
      - {series: 'fletch_queue_scheduled{environment="p", broker="b", address="q", queue="q"}', values: 0x15}
      - {series: 'fletch_queue_consumers{environment="p", broker="b", address="q", queue="q"}', values: 0x15}
      - {series: 'fletch_link_connected{environment="p", broker="b", kind="CLUSTER", link="c", peer="n"}', values: 1 0 0 1x12}
    alert_rule_test:
      - {eval_time: 1m, alertname: ArtemisLinkDown}
      - eval_time: 2m
        alertname: ArtemisLinkDown
        exp_alerts:
          - exp_labels: {severity: critical, environment: p, broker: b, kind: BRIDGE, link: out}
            exp_annotations:
              summary: The BRIDGE link out of b is down
              description: Messages for its far end wait on this broker. The broker's links field has the backlog.
      - {eval_time: 14m, alertname: ArtemisBacklogWithNoConsumer}
      - {eval_time: 14m, alertname: ArtemisLinkBacklog}

  - name: a connected link that stays far behind raises an alert, and one that catches up does not
    interval: 1m
    input_series:
      - {series: 'fletch_link_connected{environment="p", broker="b", kind="MIRROR", link="dr"}', values: 1x15}
      - {series: 'fletch_link_backlog{environment="p", broker="b", kind="MIRROR", link="dr"}', values: 5000x15}
      - {series: 'fletch_link_connected{environment="p", broker="b", kind="CLUSTER", link="c", peer="n"}', values: 1x15}
      - {series: 'fletch_link_backlog{environment="p", broker="b", kind="CLUSTER", link="c", peer="n"}', values: 5000x5 10x9}
    alert_rule_test:
      - {eval_time: 9m, alertname: ArtemisLinkBacklog}
      - eval_time: 10m
        alertname: ArtemisLinkBacklog
        exp_alerts:
          - exp_labels: {severity: warning, environment: p, broker: b, kind: MIRROR, link: dr}
            exp_annotations:
              summary: The MIRROR link dr of b is 5000 messages behind
              description: It is connected. Look for a full address or disk at its far end, or a slow network.

  - name: a replica that stays out of step raises an alert, and one that catches up does not
    interval: 1m
    input_series:
      - {series: 'fletch_broker_replica_in_sync{environment="p", broker="b"}', values: 0x10}
      - {series: 'fletch_broker_replica_in_sync{environment="p", broker="copying"}', values: 0x3 1x6}
    alert_rule_test:
      - {eval_time: 4m, alertname: ArtemisReplicaOutOfSync}
      - eval_time: 5m
        alertname: ArtemisReplicaOutOfSync
        exp_alerts:
          - exp_labels: {severity: critical, environment: p, broker: b}
            exp_annotations:
              summary: b has no backup that is in step
              description: Nothing can take over if it fails. Start its other node, or look at that node's log.

  - name: a failing scrape raises an alert
    interval: 1m
    input_series:
      - {series: 'up{job="fletch", instance="one"}', values: 1 1 0x3}
    alert_rule_test:
      - {eval_time: 2m, alertname: FletchDown}
      - eval_time: 3m
        alertname: FletchDown
        exp_alerts:
          - exp_labels: {severity: critical, job: fletch}
            exp_annotations:
              summary: Prometheus cannot scrape fletch
              description: Check that it runs, and that the token has not expired.
