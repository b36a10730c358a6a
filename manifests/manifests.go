// Package manifests holds the files that describe the app to the chat platforms.
package manifests

import _ "embed"

// SlackSocketMode is the manifest of a Slack app that needs no public address.
//
//go:embed slack/socket-mode.yaml
var SlackSocketMode string
