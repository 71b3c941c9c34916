apiVersion: v2
name: pgweir
description: The pgweir operator, which runs PostgreSQL connection poolers
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.31.0-0"
