time: '2030-01-01T00:04:17.517262Z'
cloud: clusterAPI
pool: {name: workers, size: 2, image: Node-1}
etag: 6
operations: {}
vms:
- vmId: 9d07a386-0cb1-4725-a73d-2d6119a0fed8
  place: {id: 'sandbox://workers/workers-2xc46', instance_id: workers-2xc46, name: workers-2xc46, computer_name: workers-2xc46, zone: null}
  image: Node-1
  state: Succeeded
  machineUid: ba39c3c5-da0a-4242-874d-7061c657330e
  node:
    uid: 7ae627f6-375e-4ab4-ad72-9704b4de8771
    marks: {}
- vmId: 9df3d5ab-d568-40ae-818a-ea9ad7195c91
  place: {id: 'sandbox://workers/workers-002-llkdl', instance_id: workers-002-llkdl, name: workers-002-llkdl, computer_name: workers-002-llkdl, zone: null}
  image: Node-2
  state: Succeeded
  machineUid: d163649c-cbcd-4754-92d4-9bfd0e87b3a7
  node:
    uid: 2474c8ed-1a75-4d3d-9129-4fd796617bbb
    marks:
      labels: {nodemolt.dev/stale: 'true', node.kubernetes.io/exclude-from-external-load-balancers: 'true'}
      annotations: {ducklett-status: upgradeDrainStarted, ducklett-upgrade-to-imageID: node-1, ducklett-new-vm-count: '3', nodemolt.dev/marks: '{"pool":"clusterAPI:machinedeployment/default/workers","previous":{"annotation:ducklett-drain-timestamp":null,"annotation:ducklett-new-vm-count":null,"annotation:ducklett-status":null,"annotation:ducklett-upgrade-to-imageID":null,"annotation:nodemolt.dev/drain":null,"cordon":null,"label:node.kubernetes.io/exclude-from-external-load-balancers":null,"label:nodemolt.dev/stale":null,"taint:DucklettUnschedable":null,"taint:nodemolt.dev/stale":null}}', nodemolt.dev/drain: '{"progressAt":"2030-01-01T00:04:17.440342Z","leastLeft":2,"cause":{"reason":"Evicting","message":"Evicting default/web-j4l8t."}}', ducklett-drain-timestamp: '1893456257'}
      taints: {'nodemolt.dev/stale:PreferNoSchedule': 'true', 'DucklettUnschedable:NoSchedule': '1893456257'}
      spec: {unschedulable: true}
- vmId: 8f73a926-2cdc-49dd-b0b5-e4bfaa867554
  place: {id: 'sandbox://workers/workers-001-jbgcf', instance_id: workers-001-jbgcf, name: workers-001-jbgcf, computer_name: workers-001-jbgcf, zone: null}
  image: Node-1
  state: Succeeded
  machineUid: 295974e6-647d-4e0e-8cdd-379b8e26758e
  node:
    uid: 28e881b6-300c-4ad3-8cff-52062aae2040
    marks:
      annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: 'true', nodemolt.dev/marks: '{"pool":"clusterAPI:machinedeployment/default/workers","previous":{"annotation:cluster-autoscaler.kubernetes.io/scale-down-disabled":null}}'}
webPodsOn: [workers-2xc46, workers-2xc46]
webBudget: {maxUnavailable: 2}
rollout:
  apiVersion: nodemolt.dev/v1
  kind: NodeRollout
  metadata:
    name: workers
    finalizers: [nodemolt.dev/unwind]
  spec:
    pool:
      clusterAPI: {namespace: default, name: workers, kind: MachineDeployment}
    maxSurge: 1
    maxUnavailable: 0
    paused: false
    after: []
    staleWhen: [image]
    joinTimeout: 15m
    minReady: 1s
    canary: {nodes: 1, soak: 1s}
    recoveryTimeout: 30s
    gates: []
    failureLimit: 3
    onFailure: rollback
    windows: []
    freezes: []
    controlPlane:
      etcd: {manage: true, secretName: nodemolt-etcd}
    drain:
      timeout: 6m
      onTimeout: wait
      loadBalancerDelay: 0s
      volumeTimeout: 5m
      localVolumes: block
      excludePods: []
  status:
    phase: Rolling
    since: '2030-01-01T00:01:02Z'
    reason: Draining
    message: Draining workers-002-llkdl.
    targetImage: SandboxMachineTemplate/node-1,version=v1.33.0,bootstrap=Secret/join
    currentImage: SandboxMachineTemplate/node-1,version=v1.33.0,bootstrap=Secret/join
    size: 2
    upToDate: 1
    stale: 1
    observedGeneration: 1
    lastCheckedTime: '2030-01-01T00:04:15Z'
    nodes:
    - {name: workers-002-llkdl, phase: upgradeDrainReady, since: '2030-01-01T00:04:17Z', reason: Draining, message: Draining workers-002-llkdl.}
    conditions:
    - {type: UpToDate, status: 'False', reason: Draining, message: Draining workers-002-llkdl., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:01:02Z'}
    - {type: Progressing, status: 'True', reason: Draining, message: Draining workers-002-llkdl., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:01:02Z'}
    - {type: Degraded, status: 'True', reason: RolledBack, message: 'Went back from SandboxMachineTemplate/node-2,version=v1.33.0,bootstrap=Secret/join: ReplicaSet default/web has 2 Ready pods where it had 3 (web-j4l8t not Ready) 30s after the drain of workers-2wb58.', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:02:57Z'}
    ledger:
      format: 1
      attempt:
        image: SandboxMachineTemplate/node-1,version=v1.33.0,bootstrap=Secret/join
        since: '2030-01-01T00:02:59.185755Z'
        recoveries:
        - uid: d163649c-cbcd-4754-92d4-9bfd0e87b3a7
          name: workers-002-llkdl
          since: '2030-01-01T00:04:17.114145Z'
          workloads:
          - {namespace: default, apiVersion: apps/v1, name: web, ready: 3, newest: '2030-01-01T00:02:21Z'}
          newNode: workers-001-jbgcf
      startedAt: '2030-01-01T00:01:02.285122Z'
      extra: 1
      spares:
      - {uid: 295974e6-647d-4e0e-8cdd-379b8e26758e, name: workers-001-jbgcf, providerId: 'sandbox://workers/workers-001-jbgcf', since: '2030-01-01T00:03:01.454701Z', boot: 28e881b6-300c-4ad3-8cff-52062aae2040/8f73a926-2cdc-49dd-b0b5-e4bfaa867554/8f73a926-2cdc-49dd-b0b5-e4bfaa867554, proven: true}
      victims:
      - {uid: d163649c-cbcd-4754-92d4-9bfd0e87b3a7, name: workers-002-llkdl, providerId: 'sandbox://workers/workers-002-llkdl', since: '2030-01-01T00:04:17.114145Z', boot: 2474c8ed-1a75-4d3d-9129-4fd796617bbb/9df3d5ab-d568-40ae-818a-ea9ad7195c91/9df3d5ab-d568-40ae-818a-ea9ad7195c91, why: Stale, cordoned: true, spare: 295974e6-647d-4e0e-8cdd-379b8e26758e}
      roll: {known: 067d984d0e 85123df04f 6947a45d68, version: 1b9f0f2d-3d78-40b6-9542-22981dc082c8/7}
      quickestDelete: 2.9
      unmet:
      - {namespace: default, apiVersion: apps/v1, name: web, ready: 3, newest: '2030-01-01T00:00:01Z'}
      rollback:
        bad: SandboxMachineTemplate/node-2,version=v1.33.0,bootstrap=Secret/join
        good: SandboxMachineTemplate/node-1,version=v1.33.0,bootstrap=Secret/join
        cause: {reason: WorkloadUnhealthy, message: ReplicaSet default/web has 2 Ready pods where it had 3 (web-j4l8t not Ready) 30s after the drain of workers-2wb58.}
        resendAt: '2030-01-01T00:03:07.193283Z'
      rejected: ['SandboxMachineTemplate/node-2,version=v1.33.0,bootstrap=Secret/join']
leases:
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata:
    name: pool-f19f1194af7c259f306f
    namespace: nodemolt-system
    annotations: {nodemolt.dev/pool: 'clusterAPI:machinedeployment/default/workers', nodemolt.dev/next-run: ''}
  spec: {leaseDurationSeconds: 15, holderIdentity: d71cf6e9121160e99a004ac1b7befbc3, renewTime: '2030-01-01T00:04:15.508818Z'}
messages:
- {queue: pool-steps, body: '{"cluster":"simulated","pool":"workers","token":"3a9e1035d3728ecc07198394f764631d"}'}
- {queue: node-steps, body: '{"cluster":"simulated","pool":"workers","node":"workers-002-llkdl"}'}
