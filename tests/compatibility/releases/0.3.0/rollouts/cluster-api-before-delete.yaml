time: '2030-01-01T00:02:27.711850Z'
cloud: clusterAPI
pool: {name: workers, size: 2, image: Node-2}
etag: 3
operations: {}
vms:
- vmId: 60e493e5-3b3f-46ca-8842-7ace0976258d
  place: {id: 'sandbox://workers/workers-2wb58', instance_id: workers-2wb58, name: workers-2wb58, computer_name: workers-2wb58, zone: null}
  image: Node-1
  state: Succeeded
  machineUid: 9fdd6b51-d75e-4d0d-bad3-17681a4180ca
  node:
    uid: 183cf8a9-60d9-406f-a823-23ca87ac8e9b
    marks:
      labels: {nodemolt.dev/stale: 'true', node.kubernetes.io/exclude-from-external-load-balancers: 'true'}
      annotations: {ducklett-status: upgradeDeleteReady, ducklett-upgrade-to-imageID: node-2, ducklett-new-vm-count: '3', nodemolt.dev/marks: '{"pool":"clusterAPI:machinedeployment/default/workers","previous":{"annotation:ducklett-drain-timestamp":null,"annotation:ducklett-new-vm-count":null,"annotation:ducklett-status":null,"annotation:ducklett-upgrade-to-imageID":null,"annotation:nodemolt.dev/drain":null,"cordon":null,"label:node.kubernetes.io/exclude-from-external-load-balancers":null,"label:nodemolt.dev/stale":null,"taint:DucklettUnschedable":null,"taint:nodemolt.dev/stale":null}}', nodemolt.dev/drain: '{"progressAt":"2030-01-01T00:02:23.218943Z","leastLeft":0,"startedAt":"2030-01-01T00:02:22.086352Z","leftSeenAt":"2030-01-01T00:02:22.086352Z"}', ducklett-drain-timestamp: '1893456142'}
      taints: {'nodemolt.dev/stale:PreferNoSchedule': 'true', 'DucklettUnschedable:NoSchedule': '1893456141'}
      spec: {unschedulable: true}
- vmId: 9d07a386-0cb1-4725-a73d-2d6119a0fed8
  place: {id: 'sandbox://workers/workers-2xc46', instance_id: workers-2xc46, name: workers-2xc46, computer_name: workers-2xc46, zone: null}
  image: Node-1
  state: Succeeded
  machineUid: ba39c3c5-da0a-4242-874d-7061c657330e
  node:
    uid: 7ae627f6-375e-4ab4-ad72-9704b4de8771
    marks:
      labels: {nodemolt.dev/stale: 'true'}
      annotations: {nodemolt.dev/marks: '{"pool":"clusterAPI:machinedeployment/default/workers","previous":{"label:nodemolt.dev/stale":null,"taint:nodemolt.dev/stale":null}}'}
      taints: {'nodemolt.dev/stale:PreferNoSchedule': 'true'}
- vmId: 9df3d5ab-d568-40ae-818a-ea9ad7195c91
  place: {id: 'sandbox://workers/workers-002-llkdl', instance_id: workers-002-llkdl, name: workers-002-llkdl, computer_name: workers-002-llkdl, zone: null}
  image: Node-2
  state: Succeeded
  machineUid: d163649c-cbcd-4754-92d4-9bfd0e87b3a7
  node:
    uid: 2474c8ed-1a75-4d3d-9129-4fd796617bbb
    marks:
      annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: 'true', nodemolt.dev/marks: '{"pool":"clusterAPI:machinedeployment/default/workers","previous":{"annotation:cluster-autoscaler.kubernetes.io/scale-down-disabled":null}}'}
webPodsOn: [workers-2xc46, workers-2xc46, workers-002-llkdl]
webBudget: {maxUnavailable: 1}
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
    since: '2030-01-01T00:01:02Z'
    reason: Deleting
    message: Deleting the VM of workers-2wb58.
    targetImage: SandboxMachineTemplate/node-2,version=v1.33.0,bootstrap=Secret/join
    currentImage: SandboxMachineTemplate/node-1,version=v1.33.0,bootstrap=Secret/join
    size: 2
    upToDate: 0
    stale: 2
    spares: [workers-002-llkdl]
    observedGeneration: 1
    lastCheckedTime: '2030-01-01T00:02:26Z'
    nodes:
    - {name: workers-2wb58, phase: upgradeDeleteReady, since: '2030-01-01T00:02:23Z', reason: Deleting, message: Deleting the VM of workers-2wb58.}
    conditions:
    - {type: UpToDate, status: 'False', reason: Deleting, message: Deleting the VM of workers-2wb58., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:01:02Z'}
    - {type: Progressing, status: 'True', reason: Deleting, message: Deleting the VM of workers-2wb58., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:01:02Z'}
    - {type: Degraded, status: 'False', reason: Healthy, message: Nothing is wrong., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:02Z'}
    - {type: Stalled, status: 'False', reason: Deleting, message: Deleting the VM of workers-2wb58., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:02Z'}
    ledger:
      format: 2
      attempt: {image: 'SandboxMachineTemplate/node-2,version=v1.33.0,bootstrap=Secret/join', since: '2030-01-01T00:01:02.547540Z', canaries: 1}
      startedAt: '2030-01-01T00:01:02.547540Z'
      replacements:
      - old:
          is: Deleting
          uid: 9fdd6b51-d75e-4d0d-bad3-17681a4180ca
          name: workers-2wb58
          providerId: sandbox://workers/workers-2wb58
          since: '2030-01-01T00:02:27.392565Z'
          boot: 183cf8a9-60d9-406f-a823-23ca87ac8e9b/60e493e5-3b3f-46ca-8842-7ace0976258d/60e493e5-3b3f-46ca-8842-7ace0976258d
          why: Stale
          intent: {is: Unanswered, at: '2030-01-01T00:02:27.392565Z'}
          cordoned: true
        new: {is: Usable, uid: d163649c-cbcd-4754-92d4-9bfd0e87b3a7, name: workers-002-llkdl, providerId: 'sandbox://workers/workers-002-llkdl', since: '2030-01-01T00:01:04.981208Z', boot: 2474c8ed-1a75-4d3d-9129-4fd796617bbb/9df3d5ab-d568-40ae-818a-ea9ad7195c91/9df3d5ab-d568-40ae-818a-ea9ad7195c91}
      earlierImages: ['SandboxMachineTemplate/node-1,version=v1.33.0,bootstrap=Secret/join']
      vacancies:
        known: a2c6a1f49e 067d984d0e 85123df04f
        versions: [1b9f0f2d-3d78-40b6-9542-22981dc082c8/4]
leases:
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata:
    name: pool-f19f1194af7c259f306f
    namespace: nodemolt-system
    annotations: {nodemolt.dev/pool: 'clusterAPI:machinedeployment/default/workers', nodemolt.dev/next-run: ''}
  spec: {leaseDurationSeconds: 15, holderIdentity: 55118bb9e5d46297032241e48ce99596, renewTime: '2030-01-01T00:02:27.356169Z'}
messages:
- {queue: pool-steps, body: '{"cluster":"simulated","pool":"workers","token":"ad2c5bdb9ada4f66543a444109e20adb"}'}
