# `make generate` writes graph/generated.go from this file and the schema.
# There is no `resolver:` section: package resolvers is written by hand.
schema: [schema.graphqls]
exec:
  filename: graph/generated.go
  package: graph
  # The items of one list that are resolved at once. Each has a goroutine, and its stack.
  worker_limit: 64
# Every type is bound below, so no model is generated.
model:
  filename: graph/models.go
  package: graph

omit_complexity: true
omit_root_models: true
omit_gqlgen_version_in_file_notice: true
skip_mod_tidy: true

autobind: [fletch/ops]

models:
  ID: {model: [fletch/graph.ID, fletch/graph.NumericID]}
  Int: {model: fletch/graph.Int}
  Int64: {model: fletch/graph.Int64}
  DateTime: {model: fletch/graph.DateTime}
  Duration: {model: fletch/graph.Duration}
  JSON: {model: fletch/graph.JSON}

  WriteResult: {model: fletch/graph.WriteResult}
  Result: {model: fletch/ops/gate.Result}
  Ability: {model: fletch/ops/gate.Ability}
  Environment: {model: fletch/ops/gate.Environment}
  Outcome: {model: fletch/report.Outcome}
  ErrorCode: {model: fletch/report.Code}
  Notice: {model: fletch/report.Notice}
  NoticeLevel: {model: fletch/report.Level}
  Count: {model: fletch/report.Count}
  UserError:
    model: fletch/report.Error
    fields: {field: {resolver: true}}

  Broker:
    fields:
      version: {fieldName: KnownVersion}
      nodeId: {fieldName: KnownNodeID}
      replicaInSync: {fieldName: KnownReplicaInSync}
      state: {resolver: true}
      problem: {resolver: true}
      links: {resolver: true}
  LinkKind: {model: fletch/broker.LinkKind}
  BrokerState: {model: fletch/broker.State}
  RoutingType: {model: fletch/broker.RoutingType}
  AddressStats: {model: fletch/broker.AddressStats}
  QueueOrder: {model: fletch/watch.Order}
  Finding:
    model: fletch/ops/finding.Finding
    fields:
      address: {fieldName: KnownAddress}
      queue: {fieldName: KnownQueue}
  Severity: {model: fletch/ops/finding.Severity}
  QueuePurpose: {model: fletch/watch.Purpose}
  QueueStats:
    model: fletch/watch.Sample
    fields: {queue: {fieldName: Name}}

  MessageType: {model: fletch/broker.MessageType}
  Body: {model: fletch/broker.Body}
  Property: {model: fletch/broker.Property}
  PropertyType: {model: fletch/broker.PropertyType}
  Origin:
    model: fletch/broker.Origin
    fields: {queue: {fieldName: KnownQueue}}
  Masking: {model: fletch/mask.Masking}
  MaskedField: {model: fletch/mask.Field}
  FieldKind: {model: fletch/policy.FieldKind}
  MaskMethod: {model: fletch/policy.Method}
  MaskingRule: {model: fletch/policy.Rule}
  MaskingRuleInput: {model: fletch/policy.Rule}
  MaskField: {model: fletch/policy.Field}
  MaskFieldInput: {model: fletch/policy.Field}

  BulkAction:
    model: fletch/bulk.Action
    fields: {selector: {resolver: true}}
  Bin: {model: fletch/ops.Bin}
  MessageMatch: {model: fletch/ops/plan.Match}
  MessagePick: {model: fletch/ops/plan.Pick}
  MissedPick: {model: fletch/bulk.MissedPick}
  BulkOptions: {model: fletch/ops/plan.Options}
  PaceInput: {model: fletch/ops/plan.Pace}
  BulkKind: {model: fletch/bulk.Kind}
  BulkState: {model: fletch/bulk.State}

  MessageGroup: {model: fletch/broker.Group}
  Divert:
    fields: {filter: {resolver: true}}
  DivertRoutingType: {model: fletch/broker.DivertRoutingType}
  DivertUpdate: {model: fletch/graph.DivertUpdate}

  GrantInput: {model: fletch/policy.Grant}
  Grant:
    model: fletch/policy.Grant
    fields: {permissions: {resolver: true}}
  Token: {model: fletch/policy.Token}
  AuditFilter: {model: fletch/audit.Filter}
  AuditEntry:
    model: fletch/audit.Entry
    fields:
      environment: {resolver: true}
      broker: {resolver: true}
      queue: {resolver: true}
      address: {resolver: true}
      bulkActionId: {resolver: true}
      reason: {resolver: true}
      errorCode: {resolver: true}
      clientAddress: {resolver: true}
      requestId: {resolver: true}
