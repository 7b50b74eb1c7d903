apiVersion: v2
name: labelmon
description: Watches the labels on network flow records and alerts when they go bad
type: application
version: 0.2.0
appVersion: 0.2.0
