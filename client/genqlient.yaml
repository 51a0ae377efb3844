# `make generate` writes generated.go from these operations.
schema: ../schema.graphqls
operations: operations.graphql
generated: generated.go
package: client
optional: pointer
bindings:
  Int64: {type: int64}
  # As text, so that a row is written again just as it came.
  DateTime: {type: string}
