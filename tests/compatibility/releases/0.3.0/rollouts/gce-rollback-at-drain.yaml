time: '2030-01-01T00:02:54.258039Z'
cloud: gce
pool: {name: workers, size: 2, image: Node-1}
etag: 4
operations: {}
vms:
- vmId: 60e493e5-3b3f-46ca-8842-7ace0976258d
  place: {id: 'gce://molt-sandbox/europe-west4-a/workers-52qk', instance_id: workers-52qk, name: workers-52qk, computer_name: workers-52qk, zone: europe-west4-a}
  image: Node-1
  state: Succeeded
  node:
    uid: fda3f85c-8c74-47b6-8e09-661a9d619dc5
    marks:
      labels: {nodemolt.dev/stale: 'true'}
      annotations: {nodemolt.dev/marks: '{"pool":"gce:projects/molt-sandbox/zones/europe-west4-a/instancegroupmanagers/workers","previous":{"label:nodemolt.dev/stale":null}}'}
- vmId: 9d07a386-0cb1-4725-a73d-2d6119a0fed8
  place: {id: 'gce://molt-sandbox/europe-west4-a/workers-q3ms', instance_id: workers-q3ms, name: workers-q3ms, computer_name: workers-q3ms, zone: europe-west4-a}
  image: Node-1
  state: Succeeded
  node:
    uid: 183cf8a9-60d9-406f-a823-23ca87ac8e9b
    marks:
      labels: {nodemolt.dev/stale: 'true'}
      annotations: {nodemolt.dev/marks: '{"pool":"gce:projects/molt-sandbox/zones/europe-west4-a/instancegroupmanagers/workers","previous":{"label:nodemolt.dev/stale":null}}'}
- vmId: 9df3d5ab-d568-40ae-818a-ea9ad7195c91
  place: {id: 'gce://molt-sandbox/europe-west4-a/workers-hoq6xh', instance_id: workers-hoq6xh, name: workers-hoq6xh, computer_name: workers-hoq6xh, zone: europe-west4-a}
  image: Node-2
  state: Succeeded
  node:
    uid: 8cce6bb9-17d4-400f-908b-e261cae29aae
    marks:
      labels: {node.kubernetes.io/exclude-from-external-load-balancers: 'true'}
      annotations: {ducklett-status: upgradeDrainStarted, ducklett-upgrade-to-imageID: node-2, ducklett-new-vm-count: '3', nodemolt.dev/drain: '{"progressAt":"2030-01-01T00:02:54.127159Z","leastLeft":2,"startedAt":"2030-01-01T00:02:54.127159Z","leftSeenAt":"2030-01-01T00:02:54.127159Z","cause":{"reason":"Evicting","message":"Evicting default/web-kt7c4."},"waitsFor":"Pods"}', nodemolt.dev/marks: '{"pool":"gce:projects/molt-sandbox/zones/europe-west4-a/instancegroupmanagers/workers","previous":{"annotation:ducklett-drain-timestamp":null,"annotation:ducklett-new-vm-count":null,"annotation:ducklett-status":null,"annotation:ducklett-upgrade-to-imageID":null,"annotation:nodemolt.dev/drain":null,"cordon":null,"label:node.kubernetes.io/exclude-from-external-load-balancers":null,"taint:DucklettUnschedable":null,"taint:nodemolt.dev/stale":null}}', ducklett-drain-timestamp: '1893456174'}
      taints: {'nodemolt.dev/stale:PreferNoSchedule': 'true', 'DucklettUnschedable:NoSchedule': '1893456173'}
      spec: {unschedulable: true}
webPodsOn: [workers-q3ms, workers-q3ms]
webBudget: {maxUnavailable: 2}
rollout:
  apiVersion: nodemolt.dev/v1
  kind: NodeRollout
  metadata:
    name: workers
    finalizers: [nodemolt.dev/unwind]
  spec:
    pool:
      gce: {project: molt-sandbox, zone: europe-west4-a, name: workers}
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
    reason: RollingBack
    message: 'Rolling back: ReplicaSet default/web has 2 Ready pods where it had 3 (web-kt7c4 not Ready) 30s after the drain of workers-52qk.'
    targetImage: projects/molt-sandbox/global/instanceTemplates/node-2
    currentImage: projects/molt-sandbox/global/instanceTemplates/node-1
    size: 2
    upToDate: 0
    stale: 2
    observedGeneration: 1
    lastCheckedTime: '2030-01-01T00:02:52Z'
    nodes:
    - {name: workers-hoq6xh, phase: upgradeDrainReady, since: '2030-01-01T00:02:53Z', reason: Draining, message: Draining workers-hoq6xh.}
    conditions:
    - {type: UpToDate, status: 'False', reason: RollingBack, message: 'Rolling back: ReplicaSet default/web has 2 Ready pods where it had 3 (web-kt7c4 not Ready) 30s after the drain of workers-52qk.', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:01:01Z'}
    - {type: Progressing, status: 'True', reason: RollingBack, message: 'Rolling back: ReplicaSet default/web has 2 Ready pods where it had 3 (web-kt7c4 not Ready) 30s after the drain of workers-52qk.', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:01:01Z'}
    - {type: Degraded, status: 'True', reason: WorkloadUnhealthy, message: ReplicaSet default/web has 2 Ready pods where it had 3 (web-kt7c4 not Ready) 30s after the drain of workers-52qk., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:02:51Z'}
    - {type: Stalled, status: 'False', reason: RollingBack, message: 'Rolling back: ReplicaSet default/web has 2 Ready pods where it had 3 (web-kt7c4 not Ready) 30s after the drain of workers-52qk.', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:02Z'}
    ledger:
      format: 2
      attempt:
        image: projects/molt-sandbox/global/instanceTemplates/node-2
        since: '2030-01-01T00:01:01.989890Z'
        halt:
          cause: {reason: WorkloadUnhealthy, message: ReplicaSet default/web has 2 Ready pods where it had 3 (web-kt7c4 not Ready) 30s after the drain of workers-52qk.}
          sickSince: '2030-01-01T00:02:51.972229Z'
      startedAt: '2030-01-01T00:01:01.989890Z'
      replacements:
      - old: {is: Chosen, uid: workers-hoq6xh, name: workers-hoq6xh, providerId: 'gce://molt-sandbox/europe-west4-a/workers-hoq6xh', since: '2030-01-01T00:02:53.010449Z', boot: 8cce6bb9-17d4-400f-908b-e261cae29aae/9df3d5ab-d568-40ae-818a-ea9ad7195c91/9df3d5ab-d568-40ae-818a-ea9ad7195c91, why: Surplus, zone: europe-west4-a}
        new: {is: Withdrawn, joiningSince: '2030-01-01T00:01:02.993427Z', boot: 8cce6bb9-17d4-400f-908b-e261cae29aae/9df3d5ab-d568-40ae-818a-ea9ad7195c91/9df3d5ab-d568-40ae-818a-ea9ad7195c91}
      rollback:
        bad: projects/molt-sandbox/global/instanceTemplates/node-2
        good: projects/molt-sandbox/global/instanceTemplates/node-1
        cause: {reason: WorkloadUnhealthy, message: ReplicaSet default/web has 2 Ready pods where it had 3 (web-kt7c4 not Ready) 30s after the drain of workers-52qk.}
        intent: {is: Accepted, at: '2030-01-01T00:02:53.823711Z'}
      rejected: [projects/molt-sandbox/global/instanceTemplates/node-2]
      unmet:
      - {namespace: default, apiVersion: apps/v1, name: web, ready: 3, newest: '2030-01-01T00:00:01Z'}
      earlierImages: [projects/molt-sandbox/global/instanceTemplates/node-1]
leases:
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata:
    name: pool-7de8f347a1fa31ef34b5
    namespace: nodemolt-system
    annotations: {nodemolt.dev/pool: 'gce:projects/molt-sandbox/zones/europe-west4-a/instancegroupmanagers/workers', nodemolt.dev/next-run: ''}
  spec: {leaseDurationSeconds: 15, holderIdentity: 07198394f764631d4acf834793369c4e, renewTime: '2030-01-01T00:02:51.890560Z'}
messages:
- {queue: pool-steps, body: '{"cluster":"simulated","pool":"workers","token":"356cfd6e4501d7b91e7e66e5745e2f5e"}'}
- {queue: node-steps, body: '{"cluster":"simulated","pool":"workers","node":"workers-hoq6xh"}'}
