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
    000001.json.gz: H4sIAAAAAAAA/8WSTW+DMAyG/4vPNCSUFsp5mrQdt51W9RBIyqICRknYp/rf57Sopdt6XhRF4PiNXz/JF2zRttJDISLYWmzvWllrKCB2Q+kqa3pvsHPxQqaq5NVixmnM0rDkYQm/YVRc6dhqh4OtdG1x6F3cYuNnTnaqxPe4t/hqlLYUNpVFh1vPKmz7wevYhJou7lDpmYAIPP63i4RcOPNJIBL68NJ6rQhKwufUsqD5xHlBU+QsSfJUiGcS6E79lTUPWTydLxMesnDw1HdAfGs6415IEkGP2ECxXnNG1/CATWO6GjabCAITB8UXvKHdEb0j7VPq0NdWKv2gpfqATbQWQT8GH0fbFM4ytjrFb6w03UmRz9nicmuiy9OpTjfan0vlK7aM4OYQVKH2SjAewT1SV8E8mVlmjPCNpaiZaQ9J6OFgd6I4+jx7WwRvjyh344l5xtJrB4pw4NHUTypHZ7+xjAbHjUsuIkt+MpuAEdnyOhmRrVg+QbPZR1A2WO3oIteEQZbWqDo8la1snN5/A3i/FFCEAwAA
