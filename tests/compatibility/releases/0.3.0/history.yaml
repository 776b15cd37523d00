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
    000001.json.gz: H4sIAAAAAAAA/8WSwW6jMBCG32XOxGAImHCOVtoe2z01ysFgh7UCDLJNd9uq795xQQnptue1LAvGM+P//+xXOKHtpYeKR3Cy2P/sZauhgthNtWusGb3BwcW53Ko6afJNQmOzDUsZlvAbRpMoHVvtcLKNbi1Oo4t77PzGyUHV+DceLT4ZpS2FTWPR4cmzBvtx8jo24UwXD6j0hkMEHv+3ipRUOPNCIFL68NJ6rQhKmmRkmdP8lSQVTV6yLE2LTDxSgR7UV1lZxQXLxDbLy5CFkyffAfEPMxj3m0oiGBE7qA6HhNE13GPXmaGF4zGCwMRB9Qp/0J6J3kz7kjqNrZVK32upnuEYHXioX4IPi2wKC8HKS3xvpRkuFWX2eWtVV+arfnvdaX89qtyxIoI5qMLZuyR0ukNyFcSTmEJ82JnFkZm1hzR4+JC7qph1XrUVbBvBA8rz0rEUbPddQx4azqI+U5mV/YtlEbhs3HLhImX5LbMVGC4KJq67t2S42AVfFzTHtwjqDpszXeSBMMjaGtWGp3KSndNv72l6yImEAwAA
