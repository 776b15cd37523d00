rolloutUid: 7ae627f6-375e-4ab4-ad72-9704b4de8771
configMap:
  apiVersion: v1
  kind: ConfigMap
  metadata:
    name: history-workers-8b572a3d
    namespace: nodemolt-system
    labels:
      nodemolt.dev/history: 'true'
  binaryData:
    000001.json.gz: H4sIAAAAAAAA/8WSy26DMBBF/2XWBLAhhbCuKrXLtqtGWRjsUCvAINv0qfx7xwEl0Me6loVgPNe+95hP2KNphYOCBbA32N62olZQQGSH0lZG905jZ6O1SGUZV+tVTGOV+kfuH/7TjyqWKjLK4mAqVRscehu12LiVFZ0s8S3qDb5oqQyVdWXQ4t6FFbb94FSk/Zk26lCqFYMAHP63C04urP4gEJxenDBOSYLC44QiM5qPcVzQZHnIeZ4y9kQC1cnfuhLfFWcZ59x34eAot0d8ozttn0kSQI/YQLHdxiFdwz02je5q2O0C8EwsFJ/wiuZA9Eba59ahr42Q6l4J+Q67YMu8fio+TLapnGXh5ly/NkJ3Z0WehOvl0kyXp3OdapS7HJVvwjyA61NR+rM3LMwCuENK5c2TmSuiQ3FGcxRmnoH7DCe7M8Xo8+Jt7b09oDhMO+ZZmP61IfMbjqa+Uxmd/cQyGZwWllxYlsxEp7UZGLYkuiTDsiWa3TGAssHqQBe5JQyiNFrW/lfZi8aq4xf12yqIhAMAAA==
