programs:
  nodemolt: {}
  update-azure-image-tags: {}
  update-azure-image-tags -h: {}
  update-azure-image-tags --help: {}
  update-azure-image-tags -imageid: {}
  update-azure-image-tags --imageid: {}
commands:
  nodemolt: {}
  nodemolt --kubeconfig: {takes: one}
  nodemolt --context: {takes: one}
  nodemolt --version: {takes: nothing}
  nodemolt --install-completion: {takes: nothing}
  nodemolt --show-completion: {takes: nothing}
  nodemolt init: {}
  nodemolt init --apply: {takes: nothing}
  nodemolt init --from-ducklett: {takes: nothing}
  nodemolt init --identity: {takes: one}
  nodemolt init --write-kubeconfig: {takes: one}
  nodemolt init --lifetime: {takes: one}
  nodemolt init --server-id: {takes: one}
  nodemolt init --management-context: {takes: one}
  nodemolt init --node-group-auto-discovery: {takes: many}
  nodemolt init --kubeconfig: {takes: one}
  nodemolt init --context: {takes: one}
  nodemolt plan: {}
  nodemolt plan <1>: {takes: one}
  nodemolt plan --image: {takes: one}
  nodemolt plan --output:
    takes: one
    enum: [json, yaml]
  nodemolt plan -o:
    takes: one
    enum: [json, yaml]
  nodemolt plan --kubeconfig: {takes: one}
  nodemolt plan --context: {takes: one}
  nodemolt doctor: {}
  nodemolt doctor --identity: {takes: one}
  nodemolt doctor --output:
    takes: one
    enum: [json, yaml]
  nodemolt doctor -o:
    takes: one
    enum: [json, yaml]
  nodemolt doctor --kubeconfig: {takes: one}
  nodemolt doctor --context: {takes: one}
  nodemolt status: {}
  nodemolt status <1>: {takes: one}
  nodemolt status --watch: {takes: nothing}
  nodemolt status -w: {takes: nothing}
  nodemolt status --all-contexts: {takes: nothing}
  nodemolt status --output:
    takes: one
    enum: [json, yaml]
  nodemolt status -o:
    takes: one
    enum: [json, yaml]
  nodemolt status --kubeconfig: {takes: one}
  nodemolt status --context: {takes: one}
  nodemolt wait: {}
  nodemolt wait <1>: {takes: one}
  nodemolt wait --image: {takes: one}
  nodemolt wait --timeout: {takes: one}
  nodemolt wait --output:
    takes: one
    enum: [json, yaml]
  nodemolt wait -o:
    takes: one
    enum: [json, yaml]
  nodemolt wait --kubeconfig: {takes: one}
  nodemolt wait --context: {takes: one}
  nodemolt report: {}
  nodemolt report --out: {takes: one, required: true}
  nodemolt report <1>: {takes: one}
  nodemolt report --kubeconfig: {takes: one}
  nodemolt report --context: {takes: one}
  nodemolt pause: {}
  nodemolt pause <1>: {takes: one}
  nodemolt pause --all: {takes: nothing}
  nodemolt pause --reason: {takes: one}
  nodemolt pause --kubeconfig: {takes: one}
  nodemolt pause --context: {takes: one}
  nodemolt resume: {}
  nodemolt resume <1>: {takes: one}
  nodemolt resume --all: {takes: nothing}
  nodemolt resume --reason: {takes: one}
  nodemolt resume --kubeconfig: {takes: one}
  nodemolt resume --context: {takes: one}
  nodemolt abort: {}
  nodemolt abort <1>: {takes: one}
  nodemolt abort --all: {takes: nothing}
  nodemolt abort --reason: {takes: one}
  nodemolt abort --yes: {takes: nothing}
  nodemolt abort -y: {takes: nothing}
  nodemolt abort --kubeconfig: {takes: one}
  nodemolt abort --context: {takes: one}
  nodemolt retry: {}
  nodemolt retry <1>: {takes: one}
  nodemolt retry --all: {takes: nothing}
  nodemolt retry --reason: {takes: one}
  nodemolt retry --kubeconfig: {takes: one}
  nodemolt retry --context: {takes: one}
  nodemolt replace: {}
  nodemolt replace <1>: {takes: one, required: true}
  nodemolt replace --reason: {takes: one}
  nodemolt replace --yes: {takes: nothing}
  nodemolt replace -y: {takes: nothing}
  nodemolt replace --kubeconfig: {takes: one}
  nodemolt replace --context: {takes: one}
  nodemolt skip: {}
  nodemolt skip <1>: {takes: one, required: true}
  nodemolt skip --undo: {takes: nothing}
  nodemolt skip --reason: {takes: one}
  nodemolt skip --kubeconfig: {takes: one}
  nodemolt skip --context: {takes: one}
  nodemolt set-image: {}
  nodemolt set-image <1>: {takes: many, required: true}
  nodemolt set-image --yes: {takes: nothing}
  nodemolt set-image -y: {takes: nothing}
  nodemolt set-image --kubeconfig: {takes: one}
  nodemolt set-image --context: {takes: one}
  nodemolt rollback: {}
  nodemolt rollback <1>: {takes: one}
  nodemolt rollback --yes: {takes: nothing}
  nodemolt rollback -y: {takes: nothing}
  nodemolt rollback --kubeconfig: {takes: one}
  nodemolt rollback --context: {takes: one}
  nodemolt uninstall: {}
  nodemolt uninstall --leave-spares: {takes: nothing}
  nodemolt uninstall --timeout: {takes: one}
  nodemolt uninstall --yes: {takes: nothing}
  nodemolt uninstall -y: {takes: nothing}
  nodemolt uninstall --kubeconfig: {takes: one}
  nodemolt uninstall --context: {takes: one}
  nodemolt host: {}
  nodemolt host --port: {takes: one, default: '7071', minimum: 0, maximum: 65535}
  nodemolt host --app: {takes: one}
  nodemolt package: {}
  nodemolt package --out: {takes: one, default: app.zip}
  nodemolt package --gce: {takes: nothing}
  nodemolt etcd-certificate: {}
  nodemolt etcd-certificate --ca-cert: {takes: one, required: true}
  nodemolt etcd-certificate --ca-key: {takes: one, required: true}
  nodemolt etcd-certificate --days: {takes: one, default: '365', minimum: 1, maximum: 3650}
  nodemolt etcd-certificate --secret-name: {takes: one, default: nodemolt-etcd}
  nodemolt etcd-certificate --apply: {takes: nothing}
  nodemolt etcd-certificate --kubeconfig: {takes: one}
  nodemolt etcd-certificate --context: {takes: one}
  nodemolt agent: {}
  nodemolt agent --node: {takes: one}
  nodemolt agent --cloud:
    takes: one
    enum: [azure, gce]
  nodemolt agent --metadata-url: {takes: one, default: 'http://169.254.169.254'}
  nodemolt agent --taint: {takes: one}
  nodemolt agent --annotation: {takes: one}
  nodemolt agent --exclude-pods: {takes: many}
  nodemolt agent --regular-vm-timeout: {takes: one, default: 1h}
  nodemolt agent --system-pod-grace-period: {takes: one, default: 30s}
  nodemolt agent --reboot-command: {takes: one}
  nodemolt agent --in-cluster: {takes: nothing}
  nodemolt agent --no-in-cluster: {takes: nothing}
  nodemolt agent --kubeconfig: {takes: one}
  nodemolt agent --context: {takes: one}
  nodemolt demo: {}
  nodemolt demo --nodes: {takes: one, minimum: 1, maximum: 100}
  nodemolt demo --scenario:
    takes: one
    default: roll
    enum: [roll, kill-at-surge, kill-at-delete, bad-image, sick-workload, stuck-budget, autoscaler, preemption, cluster-api, control-plane, gce]
  nodemolt demo --keep: {takes: nothing}
exit codes:
  DONE: {code: 0}
  FAILED: {code: 1}
  USAGE: {code: 2}
  HALTED: {code: 3}
  TIMED_OUT: {code: 4}
  DECLINED: {code: 5}
  ONLY_WARNINGS: {code: 6}
  INTERRUPTED: {code: 130}
  PIPE_CLOSED: {code: 141}
settings:
  ARM_RESOURCE_GROUP: {}
  ARM_SUBSCRIPTION_ID: {}
  AZURE_CLIENT_ID: {}
  AzureWebJobsStorage: {}
  AzureWebJobsStorage__accountName: {}
  AzureWebJobsStorage__clientId: {}
  AzureWebJobsStorage__credential: {}
  AzureWebJobsStorage__queueServiceUri: {}
  CLUSTER_NAME: {}
  IDENTITY_ENDPOINT: {}
  IDENTITY_HEADER: {}
  KUBECONFIG: {}
  NODEMOLT_ARM_ENDPOINT: {}
  NODEMOLT_CACHE: {}
  NODEMOLT_CLUSTERS: {}
  NODEMOLT_ETCD: {}
  NODEMOLT_EVENT_TOPIC: {}
  NODEMOLT_GCE_AUDIENCE: {}
  NODEMOLT_GCE_ENDPOINT: {}
  NODEMOLT_GCE_PROVIDER: {}
  NODEMOLT_KUBECONFIG: {}
  NODEMOLT_METADATA_URL: {}
  NODEMOLT_SWEEP_SCHEDULE: {}
  NODEMOLT_USE_VM_IDENTITY: {}
  NODE_NAME: {}
  REQUESTS_CA_BUNDLE: {}
  SLACK_WEBHOOK_URL: {}
functions:
  advance_node: {}
  advance_pool: {}
  image_changed: {}
  sweep: {}
bicep:
  name: {type: string, default: '''nodemolt''', minLength: 3, maxLength: 18}
  location: {type: string, required: true, minLength: 1}
  scaleSetGroups: {type: 'string[]', required: true}
  imageGroups: {type: 'string[]', default: '[]'}
  existingSystemTopics: {type: '{ *: string }', default: '{}'}
  flexibleScaleSets: {type: bool, default: 'false'}
  publicImages: {type: bool, default: 'false'}
  clusters: {type: 'string[]', default: '[]'}
  operatorIds: {type: 'string[]', default: '[]'}
  subnetId: {type: string, default: ''''''}
  alwaysReady: {type: int, default: '0', minValue: 0, maxValue: 5}
  alertEmails: {type: 'string[]', default: '[]'}
  actionGroupIds: {type: 'string[]', default: '[]'}
  runbookUrl: {type: string, required: true}
  eventTopic: {type: '{ id: string, endpoint: string }?'}
  eventFunctionId: {type: string, default: ''''''}
  appSettings: {type: '{ *: string }', default: '{}'}
  tags: {type: '{ *: string }', default: '{}'}
  output resourceGroup: {type: string}
  output appName: {type: string}
  output vaultName: {type: string}
  output identityClientId: {type: string}
  output identityPrincipalId: {type: string}
  output nextStep: {type: string}
terraform:
  name: {type: string, default: '"nodemolt"'}
  location: {type: string, required: true}
  scale_set_groups: {type: list(string), required: true}
  image_groups: {type: list(string), default: '[]'}
  existing_system_topics: {type: map(string), default: '{}'}
  flexible_scale_sets: {type: bool, default: 'false'}
  public_images: {type: bool, default: 'false'}
  clusters: {type: list(string), default: '[]'}
  operator_ids: {type: list(string), default: '[]'}
  subnet_id: {type: string, default: '""'}
  always_ready: {type: number, default: '0'}
  alert_emails: {type: list(string), default: '[]'}
  action_group_ids: {type: list(string), default: '[]'}
  runbook_url: {type: string, required: true}
  event_topic: {type: 'object({ id = string, endpoint = string })', default: 'null'}
  event_function_id: {type: string, default: '""'}
  app_settings: {type: map(string), default: '{}'}
  tags: {type: map(string), default: '{}'}
  output resource_group: {}
  output app_name: {}
  output vault_name: {}
  output identity_client_id: {}
  output identity_principal_id: {}
  output next_step: {}
noderollout:
  spec: {type: object, rules: 1, required: true}
  spec.pool: {type: object, rules: 2, required: true}
  spec.pool.azure: {type: object}
  spec.pool.azure.id: {type: string, maxLength: 512, rules: 1, required: true}
  spec.pool.gce: {type: object, rules: 1}
  spec.pool.gce.project: {type: string, maxLength: 128, rules: 1, required: true}
  spec.pool.gce.zone: {type: string, maxLength: 63, rules: 1}
  spec.pool.gce.region: {type: string, maxLength: 63, rules: 1}
  spec.pool.gce.name: {type: string, maxLength: 63, rules: 1, required: true}
  spec.pool.clusterAPI: {type: object}
  spec.pool.clusterAPI.namespace: {type: string, maxLength: 63, rules: 1, required: true}
  spec.pool.clusterAPI.name: {type: string, maxLength: 253, rules: 1, required: true}
  spec.pool.clusterAPI.kind:
    type: string
    default: MachineDeployment
    maxLength: 32
    enum: [MachineDeployment, MachineSet, MachinePool]
  spec.pool.clusterAPI.context: {type: string, minLength: 1, maxLength: 253}
  spec.maxSurge: {default: 2, maxLength: 8, rules: 1}
  spec.maxUnavailable: {default: 0, maxLength: 8, rules: 1}
  spec.paused: {type: boolean, default: false}
  spec.after:
    type: array
    default: []
    maxItems: 64
  spec.after[]: {type: string, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'}
  spec.staleWhen:
    type: array
    default: [image]
    minItems: 1
    maxItems: 3
  spec.staleWhen[]:
    type: string
    enum: [image, model, osImage]
  spec.joinTimeout: {type: string, default: 15m, maxLength: 32, rules: 1}
  spec.minReady: {type: string, default: 10s, maxLength: 32, rules: 1}
  spec.canary:
    type: object
    default: {}
  spec.canary.nodes: {type: integer, default: 1, minimum: 0}
  spec.canary.soak: {type: string, default: 2m, maxLength: 32, rules: 1}
  spec.recoveryTimeout: {type: string, default: 10m, maxLength: 32, rules: 1}
  spec.gates:
    type: array
    default: []
    maxItems: 32
  spec.gates[]: {type: object, rules: 1}
  spec.gates[].apiVersion: {type: string, maxLength: 320, pattern: '^([a-z0-9][-a-z0-9.]*/)?[a-z0-9]+$', required: true}
  spec.gates[].kind: {type: string, minLength: 1, maxLength: 63, required: true}
  spec.gates[].namespace: {type: string, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'}
  spec.gates[].name: {type: string, minLength: 1, maxLength: 253}
  spec.gates[].selector: {}
  spec.gates[].jsonPath: {type: string, minLength: 1, maxLength: 512, required: true}
  spec.gates[].equals: {required: true}
  spec.failureLimit: {type: integer, default: 3, minimum: 1}
  spec.onFailure:
    type: string
    default: halt
    enum: [halt, rollback]
  spec.windows:
    type: array
    default: []
    maxItems: 32
  spec.windows[]: {type: object}
  spec.windows[].days: {type: array, maxItems: 7}
  spec.windows[].days[]: {type: string, maxLength: 32, rules: 1}
  spec.windows[].start: {type: string, maxLength: 32, rules: 1, required: true}
  spec.windows[].duration: {type: string, maxLength: 32, rules: 1, required: true}
  spec.windows[].timeZone: {type: string, default: UTC, maxLength: 64, rules: 1}
  spec.freezes:
    type: array
    default: []
    maxItems: 64
  spec.freezes[]: {type: object, rules: 1}
  spec.freezes[].from: {type: string, format: date-time, required: true}
  spec.freezes[].until: {type: string, format: date-time, required: true}
  spec.freezes[].reason: {type: string, maxLength: 200}
  spec.controlPlane:
    type: object
    default: {}
  spec.controlPlane.kubernetesVersion: {type: string, nullable: true, maxLength: 64, rules: 1}
  spec.controlPlane.etcd:
    type: object
    default: {}
  spec.controlPlane.etcd.manage: {type: boolean, default: true}
  spec.controlPlane.etcd.secretName: {type: string, default: nodemolt-etcd, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'}
  spec.drain:
    type: object
    default: {}
  spec.drain.timeout: {type: string, default: 6m, maxLength: 32, rules: 1}
  spec.drain.onTimeout:
    type: string
    default: wait
    enum: [wait, force]
  spec.drain.maxGracePeriod: {type: string, nullable: true, maxLength: 32, rules: 1}
  spec.drain.loadBalancerDelay: {type: string, default: 0s, maxLength: 32, rules: 1}
  spec.drain.volumeTimeout: {type: string, default: 5m, maxLength: 32, rules: 1}
  spec.drain.localVolumes:
    type: string
    default: block
    enum: [block, discard]
  spec.drain.excludePods:
    type: array
    default: []
    maxItems: 128
  spec.drain.excludePods[]: {type: object, minProperties: 1, rules: 1}
  spec.drain.excludePods[].namespace: {type: string, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'}
  spec.drain.excludePods[].name: {type: string, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'}
  spec.drain.excludePods[].selector: {}
  status: {type: object}
  status.phase:
    type: string
    enum: [UpToDate, Rolling, Paused, Blocked, Halted]
  status.since: {type: string, format: date-time}
  status.reason: {type: string}
  status.message: {type: string}
  status.targetImage: {type: string}
  status.currentImage: {type: string}
  status.size: {type: integer}
  status.upToDate: {type: integer}
  status.stale: {type: integer}
  status.controlPlane: {type: boolean}
  status.nextOpening: {type: string, format: date-time}
  status.observedGeneration: {type: integer, format: int64}
  status.lastCheckedTime: {type: string, format: date-time}
  status.nodes: {type: array}
  status.nodes[]: {type: object}
  status.nodes[].name: {type: string, required: true}
  status.nodes[].phase: {type: string, required: true}
  status.nodes[].since: {type: string, format: date-time}
  status.nodes[].reason: {type: string}
  status.nodes[].message: {type: string}
  status.conditions: {type: array}
  status.conditions[]: {type: object}
  status.conditions[].type: {type: string, required: true}
  status.conditions[].status:
    type: string
    enum: ['True', 'False', Unknown]
    required: true
  status.conditions[].reason: {type: string}
  status.conditions[].message: {type: string}
  status.conditions[].observedGeneration: {type: integer, format: int64}
  status.conditions[].lastTransitionTime: {type: string, format: date-time}
  status.ledger: {type: object}
ledger:
  ledger: {type: struct}
  ledger.format: {type: int, required: true}
  ledger.attempt: {type: struct}
  ledger.attempt.image: {type: str, required: true}
  ledger.attempt.since: {type: datetime, required: true}
  ledger.attempt.canaries: {type: int, default: 0}
  ledger.attempt.untriedByPods: {type: bool, default: false}
  ledger.attempt.failures: {type: int, default: 0}
  ledger.attempt.lastFailure: {type: struct}
  ledger.attempt.lastFailure.reason: {type: str, required: true}
  ledger.attempt.lastFailure.message: {type: str, required: true}
  ledger.attempt.failedYoung: {type: dict}
  ledger.attempt.halt: {type: struct}
  ledger.attempt.halt.reason: {type: str, required: true}
  ledger.attempt.halt.message: {type: str, required: true}
  ledger.attempt.crossesMinor: {type: bool, default: false}
  ledger.attempt.modelDoubted: {type: bool, default: false}
  ledger.attempt.recoveries: {type: vartuple}
  ledger.attempt.recoveries[]: {type: struct}
  ledger.attempt.recoveries[].uid: {type: str, required: true}
  ledger.attempt.recoveries[].name: {type: str, required: true}
  ledger.attempt.recoveries[].since: {type: datetime, required: true}
  ledger.attempt.recoveries[].zone: {type: str, default: ''}
  ledger.attempt.recoveries[].workloads: {type: vartuple}
  ledger.attempt.recoveries[].workloads[]: {type: struct}
  ledger.attempt.recoveries[].workloads[].namespace: {type: str, required: true}
  ledger.attempt.recoveries[].workloads[].apiVersion: {type: str, default: apps/v1}
  ledger.attempt.recoveries[].workloads[].kind: {type: str, default: ReplicaSet}
  ledger.attempt.recoveries[].workloads[].name: {type: str, required: true}
  ledger.attempt.recoveries[].workloads[].ready: {type: int, required: true}
  ledger.attempt.recoveries[].workloads[].newest: {type: datetime, required: true}
  ledger.attempt.recoveries[].evicted: {type: bool, default: false}
  ledger.attempt.recoveries[].drained: {type: bool, default: false}
  ledger.attempt.recoveries[].awaitsNode: {type: bool, default: false}
  ledger.attempt.recoveries[].canary: {type: bool, default: false}
  ledger.attempt.recoveries[].newNode: {type: str}
  ledger.attempt.recoveries[].healthySince: {type: datetime}
  ledger.attempt.recoveries[].relapsed: {type: bool, default: false}
  ledger.attempt.deferrals: {type: vartuple}
  ledger.attempt.deferrals[]: {type: struct}
  ledger.attempt.deferrals[].uid: {type: str, required: true}
  ledger.attempt.deferrals[].since: {type: datetime, required: true}
  ledger.attempt.deferrals[].cause: {type: struct, required: true}
  ledger.attempt.deferrals[].cause.reason: {type: str, required: true}
  ledger.attempt.deferrals[].cause.message: {type: str, required: true}
  ledger.attempt.deferrals[].times: {type: int, default: 1}
  ledger.startedAt: {type: datetime}
  ledger.extra: {type: int, default: 0}
  ledger.surge: {type: struct}
  ledger.surge.count: {type: int, required: true}
  ledger.surge.orUpTo: {type: int, default: 0}
  ledger.surge.version: {type: str, required: true}
  ledger.surge.sentAt: {type: datetime, required: true}
  ledger.surge.known: {type: str, required: true}
  ledger.surge.boots: {type: str, default: ''}
  ledger.surge.batch: {type: struct}
  ledger.surge.batch.request: {type: str, required: true}
  ledger.surge.batch.names: {type: vartuple, required: true}
  ledger.surge.batch.names[]: {type: str}
  ledger.surge.accepted: {type: bool, default: false}
  ledger.surge.refused: {type: bool, default: false}
  ledger.surge.doubtEnds: {type: datetime}
  ledger.surge.error: {type: str, default: ''}
  ledger.surge.pinned: {type: bool, default: true}
  ledger.spares: {type: vartuple}
  ledger.spares[]: {type: struct}
  ledger.spares[].uid: {type: str, required: true}
  ledger.spares[].name: {type: str, required: true}
  ledger.spares[].providerId: {type: str, required: true}
  ledger.spares[].since: {type: datetime, required: true}
  ledger.spares[].boot: {type: str, default: ''}
  ledger.spares[].pinned: {type: bool, default: true}
  ledger.spares[].hadModel: {type: bool, default: false}
  ledger.spares[].proven: {type: bool, default: false}
  ledger.spares[].traded: {type: bool, default: false}
  ledger.spares[].failed: {type: bool, default: false}
  ledger.victims: {type: vartuple}
  ledger.victims[]: {type: struct}
  ledger.victims[].uid: {type: str, required: true}
  ledger.victims[].name: {type: str, required: true}
  ledger.victims[].providerId: {type: str, required: true}
  ledger.victims[].since: {type: datetime, required: true}
  ledger.victims[].boot: {type: str, default: ''}
  ledger.victims[].why:
    type: enum
    required: true
    enum: [Stale, Surplus, Failed]
  ledger.victims[].zone: {type: str, default: ''}
  ledger.victims[].wasSpare: {type: bool, default: false}
  ledger.victims[].cordoned: {type: bool, default: false}
  ledger.victims[].spare: {type: str}
  ledger.victims[].resendAt: {type: datetime}
  ledger.victims[].undrained: {type: bool, default: false}
  ledger.victims[].renewal: {type: struct}
  ledger.victims[].renewal.request: {type: str, required: true}
  ledger.victims[].renewal.image: {type: str, required: true}
  ledger.victims[].renewal.incarnation: {type: str, default: ''}
  ledger.victims[].renewal.acceptedAt: {type: datetime}
  ledger.victims[].renewal.begun: {type: bool, default: false}
  ledger.victims[].discarded: {type: bool, default: false}
  ledger.leftovers: {type: vartuple}
  ledger.leftovers[]: {type: struct}
  ledger.leftovers[].boot: {type: str, required: true}
  ledger.leftovers[].since: {type: datetime, required: true}
  ledger.leftovers[].readyChanged: {type: datetime, required: true}
  ledger.roll: {type: struct}
  ledger.roll.known: {type: str, default: ''}
  ledger.roll.version: {type: str}
  ledger.roll.vacancies: {type: int, default: 0}
  ledger.roll.left: {type: vartuple}
  ledger.roll.left[]: {type: str}
  ledger.surgeOperation: {type: str}
  ledger.deleteOperation: {type: str}
  ledger.deleteUnanswered: {type: datetime}
  ledger.quickestDelete: {type: float}
  ledger.disagreesSince: {type: datetime}
  ledger.zoneEmptied: {type: bool, default: false}
  ledger.usualTaints: {type: vartuple}
  ledger.usualTaints[]: {type: str}
  ledger.takenOver: {type: vartuple}
  ledger.takenOver[]: {type: str}
  ledger.hasTurn: {type: bool, default: false}
  ledger.members: {type: vartuple}
  ledger.members[]: {type: str}
  ledger.departed: {type: vartuple}
  ledger.departed[]: {type: str}
  ledger.upgradedTo: {type: str}
  ledger.kubeadmHad: {type: str}
  ledger.unmet: {type: vartuple}
  ledger.unmet[]: {type: struct}
  ledger.unmet[].namespace: {type: str, required: true}
  ledger.unmet[].apiVersion: {type: str, default: apps/v1}
  ledger.unmet[].kind: {type: str, default: ReplicaSet}
  ledger.unmet[].name: {type: str, required: true}
  ledger.unmet[].ready: {type: int, required: true}
  ledger.unmet[].newest: {type: datetime, required: true}
  ledger.arrivingSince: {type: datetime}
  ledger.rollback: {type: struct}
  ledger.rollback.bad: {type: str, required: true}
  ledger.rollback.good: {type: str, required: true}
  ledger.rollback.cause: {type: struct, required: true}
  ledger.rollback.cause.reason: {type: str, required: true}
  ledger.rollback.cause.message: {type: str, required: true}
  ledger.rollback.resendAt: {type: datetime, required: true}
  ledger.rollback.refused: {type: struct}
  ledger.rollback.refused.reason: {type: str, required: true}
  ledger.rollback.refused.message: {type: str, required: true}
  ledger.rejected: {type: vartuple}
  ledger.rejected[]: {type: str}
  ledger.retry: {type: str, default: ''}
  ledger.surgeRefusal: {type: struct}
  ledger.surgeRefusal.cause: {type: struct, required: true}
  ledger.surgeRefusal.cause.reason: {type: str, required: true}
  ledger.surgeRefusal.cause.message: {type: str, required: true}
  ledger.surgeRefusal.until: {type: datetime, required: true}
  ledger.surgeRefusal.blocksFrom: {type: datetime, required: true}
  ledger.refusal: {type: struct}
  ledger.refusal.cause: {type: struct, required: true}
  ledger.refusal.cause.reason: {type: str, required: true}
  ledger.refusal.cause.message: {type: str, required: true}
  ledger.refusal.until: {type: datetime, required: true}
  ledger.refusal.blocksFrom: {type: datetime, required: true}
  ledger.readAfter: {type: datetime}
  ledger.throttled: {type: int, default: 0}
  ledger.surgeAfter: {type: datetime}
