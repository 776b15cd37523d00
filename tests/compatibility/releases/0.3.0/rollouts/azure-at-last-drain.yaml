time: '2030-01-01T00:03:01.541568Z'
cloud: azure
pool: {name: Workers, size: 2, image: Node-2}
etag: 5
operations: {}
vms:
- vmId: 9d07a386-0cb1-4725-a73d-2d6119a0fed8
  place: {id: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourceGroups/Molt-Sandbox/providers/Microsoft.Compute/virtualMachineScaleSets/Workers/virtualMachines/1, instance_id: '1', name: Workers_1, computer_name: Workers000001, zone: null}
  image: Node-1
  state: Succeeded
  node:
    uid: 183cf8a9-60d9-406f-a823-23ca87ac8e9b
    marks:
      labels: {nodemolt.dev/stale: 'true', node.kubernetes.io/exclude-from-external-load-balancers: 'true'}
      annotations: {nodemolt.dev/marks: '{"pool":"azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers","previous":{"annotation:ducklett-drain-timestamp":null,"annotation:ducklett-new-vm-count":null,"annotation:ducklett-status":null,"annotation:ducklett-upgrade-to-imageID":null,"annotation:nodemolt.dev/drain":null,"cordon":null,"label:node.kubernetes.io/exclude-from-external-load-balancers":null,"label:nodemolt.dev/stale":null,"taint:DucklettUnschedable":null,"taint:nodemolt.dev/stale":null}}', ducklett-status: upgradeDrainStarted, ducklett-upgrade-to-imageID: Node-2, ducklett-new-vm-count: '3', nodemolt.dev/drain: '{"progressAt":"2030-01-01T00:03:01.404470Z","leastLeft":4,"startedAt":"2030-01-01T00:03:01.404470Z","leftSeenAt":"2030-01-01T00:03:01.404470Z","cause":{"reason":"Evicting","message":"Evicting default/web-725wb, default/web-r2ckr."},"waitsFor":"Pods"}', ducklett-drain-timestamp: '1893456181'}
      taints: {'nodemolt.dev/stale:PreferNoSchedule': 'true', 'DucklettUnschedable:NoSchedule': '1893456181'}
      spec: {unschedulable: true}
- vmId: 10132b8e-f955-4b90-9666-71054964255e
  place: {id: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourceGroups/Molt-Sandbox/providers/Microsoft.Compute/virtualMachineScaleSets/Workers/virtualMachines/2, instance_id: '2', name: Workers_2, computer_name: Workers000002, zone: null}
  image: Node-2
  state: Succeeded
  node:
    uid: 8cce6bb9-17d4-400f-908b-e261cae29aae
    marks:
      annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: 'true', nodemolt.dev/marks: '{"pool":"azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers","previous":{"annotation:cluster-autoscaler.kubernetes.io/scale-down-disabled":null}}'}
- vmId: 2afbe631-a8c0-4882-ba37-3c8e64bd808f
  place: {id: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourceGroups/Molt-Sandbox/providers/Microsoft.Compute/virtualMachineScaleSets/Workers/virtualMachines/0, instance_id: '0', name: Workers_0, computer_name: Workers000000, zone: null}
  image: Node-2
  state: Succeeded
  node:
    uid: a63a1118-86c1-41fb-a55b-799c5e2dead8
    marks:
      annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: 'true', nodemolt.dev/marks: '{"pool":"azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers","previous":{"annotation:cluster-autoscaler.kubernetes.io/scale-down-disabled":null}}'}
webPodsOn: [workers000001, workers000001, workers000002]
webBudget: {maxUnavailable: 1}
rollout:
  apiVersion: nodemolt.dev/v1
  kind: NodeRollout
  metadata:
    name: workers
    finalizers: [nodemolt.dev/unwind]
  spec:
    pool:
      azure: {id: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourceGroups/Molt-Sandbox/providers/Microsoft.Compute/virtualMachineScaleSets/Workers}
    maxSurge: 1
    maxUnavailable: 0
    paused: false
    after: []
    staleWhen: [image]
    joinTimeout: 15m
    minReady: 1s
    canary: {nodes: 1, soak: 1s}
    recoveryTimeout: 10m
    gates: []
    checks: []
    hooks: []
    failureLimit: 3
    onFailure: halt
    windows: []
    freezes: []
    controlPlane:
      etcd: {manage: true, secretName: nodemolt-etcd}
    drain:
      timeout: 6m
      onTimeout: wait
      workTimeout: 12h
      loadBalancerDelay: 0s
      loadBalancerGrace: 30s
      handover: auto
      volumeTimeout: 5m
      localVolumes: block
      unownedPods: block
      excludePods: []
  status:
    phase: Rolling
    since: '2030-01-01T00:00:18Z'
    reason: Draining
    message: Draining workers000001.
    targetImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
    currentImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1
    size: 2
    upToDate: 1
    stale: 1
    spares: [workers000000]
    observedGeneration: 1
    lastCheckedTime: '2030-01-01T00:03:00Z'
    nodes:
    - {name: workers000001, phase: upgradeDrainReady, since: '2030-01-01T00:03:00Z', reason: Draining, message: Draining workers000001.}
    conditions:
    - {type: UpToDate, status: 'False', reason: Draining, message: Draining workers000001., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:18Z'}
    - {type: Progressing, status: 'True', reason: Draining, message: Draining workers000001., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:18Z'}
    - {type: Degraded, status: 'False', reason: Healthy, message: Nothing is wrong., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:02Z'}
    - {type: Stalled, status: 'False', reason: Draining, message: Draining workers000001., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:02Z'}
    ledger:
      format: 2
      attempt: {image: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2, since: '2030-01-01T00:00:18.228411Z', canaries: 1}
      startedAt: '2030-01-01T00:00:18.228411Z'
      replacements:
      - old: {is: Draining, uid: 9d07a386-0cb1-4725-a73d-2d6119a0fed8, name: workers000001, providerId: 'azure:///subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers/virtualmachines/1', since: '2030-01-01T00:03:00.871439Z', boot: 183cf8a9-60d9-406f-a823-23ca87ac8e9b/9d07a386-0cb1-4725-a73d-2d6119a0fed8/9d07a386-0cb1-4725-a73d-2d6119a0fed8, why: Stale, cordonSeen: '2030-01-01T00:03:01.210069Z'}
        new: {is: Usable, uid: 2afbe631-a8c0-4882-ba37-3c8e64bd808f, name: workers000000, providerId: 'azure:///subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers/virtualmachines/0', since: '2030-01-01T00:01:44.418653Z', boot: a63a1118-86c1-41fb-a55b-799c5e2dead8/2afbe631-a8c0-4882-ba37-3c8e64bd808f/2afbe631-a8c0-4882-ba37-3c8e64bd808f, hadModel: true}
        proof:
          is: Measured
          since: '2030-01-01T00:03:00.871439Z'
          workloads:
          - {namespace: default, apiVersion: apps/v1, name: web, ready: 3, newest: '2030-01-01T00:01:37Z'}
          newNode: workers000000
      earlierImages: [/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1]
      surgeOperation: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/providers/Microsoft.Compute/locations/eastus2/operations/cbde0a7f-e04b-4758-93d4-73f9e6b182ed?api-version=2024-11-01&c=...
      quickestDelete: 1.5
leases:
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata:
    name: pool-e37584de5ea3a447073b
    namespace: nodemolt-system
    annotations: {nodemolt.dev/pool: 'azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers', nodemolt.dev/next-run: ''}
  spec: {leaseDurationSeconds: 15, holderIdentity: 46fb6db7558c535a9f93b5b77fd8e749, renewTime: '2030-01-01T00:03:01.216008Z'}
messages:
- {queue: pool-steps, body: '{"cluster":"simulated","pool":"workers","token":"3f7371f29e896af5393ec2902de4bb50"}'}
- {queue: node-steps, body: '{"cluster":"simulated","pool":"workers","node":"workers000001"}'}
- {queue: pool-steps, body: '{"cluster":"simulated","pool":"workers"}'}
