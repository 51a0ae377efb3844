// Package migrations embeds the numbered SQL files that build fletch's tables.
// A file that has been released is never edited: add the next number.
package migrations

import "embed"

// Files holds one folder for each database, named after its dialect. Both have the same numbers.
//
//go:embed */*.sql
var Files embed.FS
