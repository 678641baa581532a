apiVersion: v2
name: tailrace
description: Keeps search indices equal to database tables, with a leader and a standby for each shard
version: 0.2.0
appVersion: 0.2.0
