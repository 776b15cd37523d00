time: '2030-01-01T00:02:58.189942Z'
cloud: clusterAPI
pool: {name: workers, size: 2, image: Node-1}
etag: 4
operations: {}
vms:
- vmId: 60e493e5-3b3f-46ca-8842-7ace0976258d
  place: {id: 'sandbox://workers/workers-2wb58', instance_id: workers-2wb58, name: workers-2wb58, computer_name: workers-2wb58, zone: null}
  image: Node-1
  state: Succeeded
  machineUid: 9fdd6b51-d75e-4d0d-bad3-17681a4180ca
  node:
    uid: 183cf8a9-60d9-406f-a823-23ca87ac8e9b
    marks: {}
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
      annotations: {ducklett-status: upgradeDrainStarted, ducklett-upgrade-to-imageID: node-1, ducklett-new-vm-count: '3', nodemolt.dev/drain: '{"progressAt":"2030-01-01T00:02:58.117574Z","leastLeft":2,"startedAt":"2030-01-01T00:02:58.117574Z","leftSeenAt":"2030-01-01T00:02:58.117574Z","cause":{"reason":"Evicting","message":"Evicting default/web-j4l8t."},"waitsFor":"Pods"}', nodemolt.dev/marks: '{"pool":"clusterAPI:machinedeployment/default/workers","previous":{"annotation:ducklett-drain-timestamp":null,"annotation:ducklett-new-vm-count":null,"annotation:ducklett-status":null,"annotation:ducklett-upgrade-to-imageID":null,"annotation:nodemolt.dev/drain":null,"cordon":null,"label:node.kubernetes.io/exclude-from-external-load-balancers":null,"label:nodemolt.dev/stale":null,"taint:DucklettUnschedable":null,"taint:nodemolt.dev/stale":null}}', ducklett-drain-timestamp: '1893456178'}
      taints: {'nodemolt.dev/stale:PreferNoSchedule': 'true', 'DucklettUnschedable:NoSchedule': '1893456177'}
      spec: {unschedulable: true}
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
    checks: []
    hooks: []
    failureLimit: 3
    onFailure: rollback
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
    reason: Draining
    message: Draining workers-002-llkdl.
    targetImage: SandboxMachineTemplate/node-1,version=v1.33.0,bootstrap=Secret/join
    currentImage: SandboxMachineTemplate/node-1,version=v1.33.0,bootstrap=Secret/join
    size: 2
    upToDate: 1
    stale: 1
    observedGeneration: 1
    lastCheckedTime: '2030-01-01T00:02:56Z'
    nodes:
    - {name: workers-002-llkdl, phase: upgradeDrainReady, since: '2030-01-01T00:02:57Z', reason: Draining, message: Draining workers-002-llkdl.}
    conditions:
    - {type: UpToDate, status: 'False', reason: Draining, message: Draining workers-002-llkdl., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:01:02Z'}
    - {type: Progressing, status: 'True', reason: Draining, message: Draining workers-002-llkdl., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:01:02Z'}
    - {type: Degraded, status: 'True', reason: RolledBack, message: 'Went back from SandboxMachineTemplate/node-2,version=v1.33.0,bootstrap=Secret/join: ReplicaSet default/web has 2 Ready pods where it had 3 (web-j4l8t not Ready) 30s after the drain of workers-2wb58.', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:02:53Z'}
    - {type: Stalled, status: 'False', reason: Draining, message: Draining workers-002-llkdl., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:02Z'}
    ledger:
      format: 2
      attempt: {image: 'SandboxMachineTemplate/node-1,version=v1.33.0,bootstrap=Secret/join', since: '2030-01-01T00:02:57.788690Z', goesBack: true}
      startedAt: '2030-01-01T00:01:02.547540Z'
      replacements:
      - old: {is: Chosen, uid: d163649c-cbcd-4754-92d4-9bfd0e87b3a7, name: workers-002-llkdl, providerId: 'sandbox://workers/workers-002-llkdl', since: '2030-01-01T00:02:57.788690Z', boot: 2474c8ed-1a75-4d3d-9129-4fd796617bbb/9df3d5ab-d568-40ae-818a-ea9ad7195c91/9df3d5ab-d568-40ae-818a-ea9ad7195c91, why: Surplus}
        new: {is: Withdrawn, joiningSince: '2030-01-01T00:01:04.981208Z', boot: 2474c8ed-1a75-4d3d-9129-4fd796617bbb/9df3d5ab-d568-40ae-818a-ea9ad7195c91/9df3d5ab-d568-40ae-818a-ea9ad7195c91}
      rollback:
        bad: SandboxMachineTemplate/node-2,version=v1.33.0,bootstrap=Secret/join
        good: SandboxMachineTemplate/node-1,version=v1.33.0,bootstrap=Secret/join
        cause: {reason: WorkloadUnhealthy, message: ReplicaSet default/web has 2 Ready pods where it had 3 (web-j4l8t not Ready) 30s after the drain of workers-2wb58.}
        intent: {is: Accepted, at: '2030-01-01T00:02:56.420618Z'}
      rejected: ['SandboxMachineTemplate/node-2,version=v1.33.0,bootstrap=Secret/join']
      unmet:
      - {namespace: default, apiVersion: apps/v1, name: web, ready: 3, newest: '2030-01-01T00:00:01Z'}
      givenUp: ['SandboxMachineTemplate/node-2,version=v1.33.0,bootstrap=Secret/join']
      vacancies:
        known: a2c6a1f49e 067d984d0e 85123df04f
        versions: [1b9f0f2d-3d78-40b6-9542-22981dc082c8/5]
leases:
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata:
    name: pool-f19f1194af7c259f306f
    namespace: nodemolt-system
    annotations: {nodemolt.dev/pool: 'clusterAPI:machinedeployment/default/workers', nodemolt.dev/next-run: ''}
  spec: {leaseDurationSeconds: 15, holderIdentity: e771ef4c6e5e23396ad4b7be40358cb9, renewTime: '2030-01-01T00:02:57.735350Z'}
messages:
- {queue: pool-steps, body: '{"cluster":"simulated","pool":"workers","token":"9b3418679faf8f0801d73fe68934ff77"}'}
- {queue: node-steps, body: '{"cluster":"simulated","pool":"workers","node":"workers-002-llkdl"}'}
