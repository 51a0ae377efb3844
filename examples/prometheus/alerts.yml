# Each rule takes the maximum over fletch's servers, so that two of them raise one alert.
groups:
  - name: fletch
    rules:
      # This one covers what all the other Artemis rules do, and more. It needs no `for`: fletch has waited already.
      - alert: ArtemisFinding
        expr: max by (environment, broker, address, queue, code, severity) (fletch_finding)
        labels: {severity: "{{ $labels.severity | toLower }}"}
        annotations:
          summary: "{{ $labels.code }} on {{ $labels.broker }}{{ with or $labels.queue $labels.address }}, in {{ . }}{{ end }}"
          description: "The query findings says what is wrong, since when, and what to do."

      # Change the pattern, in all three places, to your dead-letter addresses. An address also covers
      # the queues that the broker makes on it by itself, which appear with their first messages.
      - alert: ArtemisDeadLettersGrowing
        expr: |
          max by (environment, broker, queue) (
            increase(fletch_queue_added_total{address=~"(?i).*(dlq|dla|dead.?letters?)([^a-z].*)?"}[10m]) > 0
            and delta(fletch_queue_depth[10m]) > 0
            or (fletch_queue_depth{address=~"(?i).*(dlq|dla|dead.?letters?)([^a-z].*)?"} > 0 unless fletch_queue_depth offset 10m)
            and on (instance, environment, broker) fletch_broker_stale offset 10m == 0
          )
        labels: {severity: warning}
        annotations:
          summary: "Dead letters are arriving in {{ $labels.queue }} on {{ $labels.broker }}"
          description: "The queue's countByOriginalAddress says where they come from."

      # Dead letters and expired messages are meant to lie, and scheduled ones to wait. A bridge's queue has ArtemisLinkDown.
      - alert: ArtemisBacklogWithNoConsumer
        expr: |
          max by (environment, broker, queue) (
            fletch_queue_depth{address!~"(?i).*(dlq|dla|dead.?letters?)([^a-z].*)?|ExpiryQueue"} - fletch_queue_scheduled > 0
            and fletch_queue_consumers == 0
            unless on (environment, broker, queue) fletch_link_connected
          )
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} on {{ $labels.broker }} has {{ $value }} messages and no consumer"
          description: "Start its consumer. The queue's findings say what else may be wrong."

      - alert: ArtemisBrokerDown
        expr: max by (environment, broker) (fletch_broker_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "fletch cannot use the broker {{ $labels.broker }}"
          description: "The broker's problem field, or fletch check, gives the cause and the remedy."

      # Meanwhile its queues have no series, and the rules on them are blind.
      - alert: ArtemisQueuesNotListed
        expr: min by (environment, broker) (fletch_broker_stale) == 1 and max by (environment, broker) (fletch_broker_up) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "fletch cannot list the queues of {{ $labels.broker }}"
          description: "The notices of the queues query say why."

      # Any XA transaction is in doubt for a moment, between its prepare and its commit.
      - alert: ArtemisTransactionInDoubt
        expr: max by (environment, broker) (fletch_broker_transactions_in_doubt) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.broker }} has had a transaction in doubt for 5 minutes"
          description: "It pins its messages until it is resolved. The broker's transactions field lists it."

      # A peer's restart is quicker than this.
      - alert: ArtemisLinkDown
        expr: max by (environment, broker, kind, link, peer) (fletch_link_connected) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.kind }} link {{ $labels.link }} of {{ $labels.broker }} is down"
          description: "Messages for its far end wait on this broker. The broker's links field has the backlog."

      # Change the number to what a link of yours may lag by. One that is down has the rule above.
      - alert: ArtemisLinkBacklog
        expr: max by (environment, broker, kind, link, peer) (fletch_link_backlog > 1000 and fletch_link_connected == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.kind }} link {{ $labels.link }} of {{ $labels.broker }} is {{ $value }} messages behind"
          description: "It is connected. Look for a full address or disk at its far end, or a slow network."

      # A backup that has just started needs a while to copy the journal.
      - alert: ArtemisReplicaOutOfSync
        expr: max by (environment, broker) (fletch_broker_replica_in_sync) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.broker }} has no backup that is in step"
          description: "Nothing can take over if it fails. Start its other node, or look at that node's log."

      # Without fletch, none of the rules above can fire.
      - alert: FletchDown
        expr: max by (job) (up{job="fletch"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus cannot scrape fletch"
          description: "Check that it runs, and that the token has not expired."
