time: '2030-01-01T00:01:50.956190Z'
cloud: azure
pool: {name: Control, size: 3, image: Node-2}
etag: 3
operations: {}
vms:
- vmId: 60e493e5-3b3f-46ca-8842-7ace0976258d
  place: {id: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourceGroups/Molt-Sandbox/providers/Microsoft.Compute/virtualMachineScaleSets/Control/virtualMachines/0, instance_id: '0', name: Control_0, computer_name: Control000000, zone: null}
  image: Node-1
  state: Succeeded
  node:
    uid: 7fb34462-e7d9-4ff2-aa13-73ab56d13827
    marks:
      labels: {nodemolt.dev/stale: 'true', node.kubernetes.io/exclude-from-external-load-balancers: 'true'}
      annotations: {nodemolt.dev/marks: '{"pool":"azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/control","previous":{"annotation:ducklett-drain-timestamp":null,"annotation:ducklett-new-vm-count":null,"annotation:ducklett-status":null,"annotation:ducklett-upgrade-to-imageID":null,"annotation:nodemolt.dev/drain":null,"cordon":null,"label:node.kubernetes.io/exclude-from-external-load-balancers":null,"label:nodemolt.dev/stale":null,"taint:DucklettUnschedable":null,"taint:nodemolt.dev/stale":null}}', ducklett-status: upgradeDeleteReady, ducklett-upgrade-to-imageID: Node-2, ducklett-new-vm-count: '4', nodemolt.dev/drain: '{"progressAt":"2030-01-01T00:01:47.366412Z","leastLeft":0,"startedAt":"2030-01-01T00:01:47.366412Z","leftSeenAt":"2030-01-01T00:01:47.366412Z"}', ducklett-drain-timestamp: '1893456107'}
      taints: {'nodemolt.dev/stale:PreferNoSchedule': 'true', 'DucklettUnschedable:NoSchedule': '1893456107'}
      spec: {unschedulable: true}
- vmId: 9d07a386-0cb1-4725-a73d-2d6119a0fed8
  place: {id: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourceGroups/Molt-Sandbox/providers/Microsoft.Compute/virtualMachineScaleSets/Control/virtualMachines/1, instance_id: '1', name: Control_1, computer_name: Control000001, zone: null}
  image: Node-1
  state: Succeeded
  node:
    uid: 1b9f0f2d-3d78-40b6-9542-22981dc082c8
    marks:
      labels: {nodemolt.dev/stale: 'true'}
      annotations: {nodemolt.dev/marks: '{"pool":"azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/control","previous":{"label:nodemolt.dev/stale":null,"taint:nodemolt.dev/stale":null}}'}
      taints: {'nodemolt.dev/stale:PreferNoSchedule': 'true'}
- vmId: eaa5d6b5-6a33-404c-94d6-12a573aec627
  place: {id: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourceGroups/Molt-Sandbox/providers/Microsoft.Compute/virtualMachineScaleSets/Control/virtualMachines/2, instance_id: '2', name: Control_2, computer_name: Control000002, zone: null}
  image: Node-1
  state: Succeeded
  node:
    uid: e6dba075-92c5-483e-b6fc-40a2199298a7
    marks:
      labels: {nodemolt.dev/stale: 'true'}
      annotations: {nodemolt.dev/marks: '{"pool":"azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/control","previous":{"label:nodemolt.dev/stale":null,"taint:nodemolt.dev/stale":null}}'}
      taints: {'nodemolt.dev/stale:PreferNoSchedule': 'true'}
- vmId: d6b688a6-11de-4da5-99ad-6a70ec9c3657
  place: {id: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourceGroups/Molt-Sandbox/providers/Microsoft.Compute/virtualMachineScaleSets/Control/virtualMachines/3, instance_id: '3', name: Control_3, computer_name: Control000003, zone: null}
  image: Node-2
  state: Succeeded
  node:
    uid: 08cba13c-b4c4-497f-ae75-9958b5b4de88
    marks:
      annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: 'true', nodemolt.dev/marks: '{"pool":"azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/control","previous":{"annotation:cluster-autoscaler.kubernetes.io/scale-down-disabled":null}}'}
webPodsOn: []
webBudget: {maxUnavailable: 1}
rollout:
  apiVersion: nodemolt.dev/v1
  kind: NodeRollout
  metadata:
    name: control
    finalizers: [nodemolt.dev/unwind]
  spec:
    pool:
      azure: {id: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourceGroups/Molt-Sandbox/providers/Microsoft.Compute/virtualMachineScaleSets/Control}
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
    reason: Deleting
    message: Deleting the VM of control000000.
    targetImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
    currentImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1
    size: 3
    upToDate: 0
    stale: 3
    controlPlane: true
    spares: [control000003]
    observedGeneration: 1
    lastCheckedTime: '2030-01-01T00:01:49Z'
    nodes:
    - {name: control000000, phase: upgradeDeleteReady, since: '2030-01-01T00:01:47Z', reason: Deleting, message: Deleting the VM of control000000.}
    conditions:
    - {type: UpToDate, status: 'False', reason: Deleting, message: Deleting the VM of control000000., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:18Z'}
    - {type: Progressing, status: 'True', reason: Deleting, message: Deleting the VM of control000000., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:18Z'}
    - {type: Degraded, status: 'False', reason: Healthy, message: Nothing is wrong., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:02Z'}
    - {type: Stalled, status: 'False', reason: Deleting, message: Deleting the VM of control000000., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:02Z'}
    ledger:
      format: 2
      attempt: {image: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2, since: '2030-01-01T00:00:18.149202Z', canaries: 1, crossesMinor: true}
      startedAt: '2030-01-01T00:00:19.232870Z'
      replacements:
      - old:
          is: Deleting
          uid: 60e493e5-3b3f-46ca-8842-7ace0976258d
          name: control000000
          providerId: azure:///subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/control/virtualmachines/0
          since: '2030-01-01T00:01:50.429570Z'
          boot: 7fb34462-e7d9-4ff2-aa13-73ab56d13827/60e493e5-3b3f-46ca-8842-7ace0976258d/60e493e5-3b3f-46ca-8842-7ace0976258d
          why: Stale
          intent: {is: Unanswered, at: '2030-01-01T00:01:50.429570Z'}
          cordoned: true
        new: {is: Usable, uid: d6b688a6-11de-4da5-99ad-6a70ec9c3657, name: control000003, providerId: 'azure:///subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/control/virtualmachines/3', since: '2030-01-01T00:00:21.029440Z', boot: 08cba13c-b4c4-497f-ae75-9958b5b4de88/d6b688a6-11de-4da5-99ad-6a70ec9c3657/d6b688a6-11de-4da5-99ad-6a70ec9c3657, hadModel: true}
      earlierImages: [/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1]
      usualTaints: [node-role.kubernetes.io/control-plane]
      surgeOperation: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/providers/Microsoft.Compute/locations/eastus2/operations/8f73a926-2cdc-49dd-b0b5-e4bfaa867554?api-version=2024-11-01&c=...
      hasTurn: true
      members: ['13941865984175132583', '9406301568307719573', '18288558365936358543']
      joined: [60e493e5-3b3f-46ca-8842-7ace0976258d, 9d07a386-0cb1-4725-a73d-2d6119a0fed8, d6b688a6-11de-4da5-99ad-6a70ec9c3657, eaa5d6b5-6a33-404c-94d6-12a573aec627]
      outgoing: ['13941865984175132583']
      condemned: ['13941865984175132583']
      upgradedTo: v1.34.3
      kubeadmHad: v1.33.5
leases:
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata:
    name: pool-ab5f31d05320f7dec845
    namespace: nodemolt-system
    annotations: {nodemolt.dev/pool: 'azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/control', nodemolt.dev/next-run: ''}
  spec: {leaseDurationSeconds: 15, holderIdentity: c6ece8eae92730f9bd9eda85ce7de394, renewTime: '2030-01-01T00:01:50.698344Z'}
messages:
- {queue: pool-steps, body: '{"cluster":"simulated","pool":"control","token":"2f6b3ef3bd65c461d649916ba9aab1b1"}'}
etcd: {control000000: '13941865984175132583', control000001: '9406301568307719573', control000002: '18288558365936358543', control000003: '2016498815400999593'}
kubeadmConfig: {ClusterConfiguration: "apiServer:\n  extraArgs:\n  - name: authorization-mode\n    value: Node,RBAC\napiVersion: kubeadm.k8s.io/v1beta4\ncertificatesDir: /etc/kubernetes/pki\nclusterName: sandbox\netcd:\n  local:\n    dataDir: /var/lib/etcd\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3\nnetworking:\n  dnsDomain: cluster.local\n"}
