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
  nodemolt roll: {}
  nodemolt roll <1>: {takes: one}
  nodemolt roll --image: {takes: one}
  nodemolt roll --timeout: {takes: one}
  nodemolt roll --yes: {takes: nothing}
  nodemolt roll -y: {takes: nothing}
  nodemolt roll --kubeconfig: {takes: one}
  nodemolt roll --context: {takes: one}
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
  nodemolt plan --fail-if-blocked: {takes: nothing}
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
  nodemolt nodes: {}
  nodemolt nodes <1>: {takes: one}
  nodemolt nodes --all-contexts: {takes: nothing}
  nodemolt nodes --image-older-than: {takes: one}
  nodemolt nodes --output:
    takes: one
    enum: [json, yaml]
  nodemolt nodes -o:
    takes: one
    enum: [json, yaml]
  nodemolt nodes --kubeconfig: {takes: one}
  nodemolt nodes --context: {takes: one}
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
  nodemolt approve: {}
  nodemolt approve <1>: {takes: one, required: true}
  nodemolt approve <2>: {takes: one, required: true}
  nodemolt approve --reason: {takes: one}
  nodemolt approve --kubeconfig: {takes: one}
  nodemolt approve --context: {takes: one}
  nodemolt expedite: {}
  nodemolt expedite <1>: {takes: one, required: true}
  nodemolt expedite --for: {takes: one, required: true}
  nodemolt expedite --reason: {takes: one, required: true}
  nodemolt expedite --max-surge: {takes: one, minimum: 1}
  nodemolt expedite --yes: {takes: nothing}
  nodemolt expedite -y: {takes: nothing}
  nodemolt expedite --kubeconfig: {takes: one}
  nodemolt expedite --context: {takes: one}
  nodemolt pause: {}
  nodemolt pause <1>: {takes: one}
  nodemolt pause --all: {takes: nothing}
  nodemolt pause --all-contexts: {takes: nothing}
  nodemolt pause --reason: {takes: one}
  nodemolt pause --kubeconfig: {takes: one}
  nodemolt pause --context: {takes: one}
  nodemolt resume: {}
  nodemolt resume <1>: {takes: one}
  nodemolt resume --all: {takes: nothing}
  nodemolt resume --all-contexts: {takes: nothing}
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
  nodemolt agent --regular-vm-timeout: {takes: one}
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
    enum: [roll, kill-at-surge, kill-at-delete, bad-image, sick-workload, no-budget, stuck-budget, precious, rings, checks, autoscaler, preemption, cluster-api, control-plane, gce]
  nodemolt demo --keep: {takes: nothing}
  nodemolt demo --real: {takes: nothing}
exit codes:
  DONE: {code: 0}
  FAILED: {code: 1}
  USAGE: {code: 2}
  HALTED: {code: 3}
  TIMED_OUT: {code: 4}
  DECLINED: {code: 5}
  ONLY_WARNINGS: {code: 6}
  BLOCKED: {code: 7}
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
  NODEMOLT_PROMETHEUS_ENDPOINTS: {}
  NODEMOLT_QUEUES: {}
  NODEMOLT_SWEEP_SCHEDULE: {}
  NODEMOLT_USE_VM_IDENTITY: {}
  NODEMOLT_WEBHOOK_URL: {}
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
  spec: {type: object, rules: 2, required: true}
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
  spec.checks:
    type: array
    default: []
    maxItems: 16
  spec.checks[]: {type: object}
  spec.checks[].name: {type: string, minLength: 1, maxLength: 63, required: true}
  spec.checks[].prometheus: {type: object, rules: 1, required: true}
  spec.checks[].prometheus.query: {type: string, minLength: 1, maxLength: 4096, required: true}
  spec.checks[].prometheus.service: {type: object}
  spec.checks[].prometheus.service.namespace: {type: string, maxLength: 63, rules: 1, required: true}
  spec.checks[].prometheus.service.name: {type: string, maxLength: 63, rules: 1, required: true}
  spec.checks[].prometheus.service.port: {maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$', rules: 1, required: true}
  spec.checks[].prometheus.endpoint: {type: string, minLength: 1, maxLength: 512}
  spec.hooks:
    type: array
    default: []
    maxItems: 16
  spec.hooks[]: {type: object}
  spec.hooks[].at:
    type: string
    enum: [afterJoin, beforeDrain, afterDrain]
    required: true
  spec.hooks[].cronJob: {type: string, maxLength: 52, rules: 1, required: true}
  spec.hooks[].timeout: {type: string, default: 10m, maxLength: 32, rules: 1}
  spec.follows: {type: object, nullable: true}
  spec.follows.pools: {type: array, minItems: 1, maxItems: 32, required: true}
  spec.follows.pools[]: {type: object}
  spec.follows.pools[].name: {type: string, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$', required: true}
  spec.follows.pools[].context: {type: string, minLength: 1, maxLength: 253}
  spec.follows.soak: {type: string, default: 1d, maxLength: 32, rules: 1}
  spec.follows.approval: {type: boolean, default: false}
  spec.maxNodeAge: {type: string, nullable: true, maxLength: 32, rules: 1}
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
  spec.drain.workTimeout: {type: string, default: 12h, maxLength: 32, rules: 1}
  spec.drain.maxGracePeriod: {type: string, nullable: true, maxLength: 32, rules: 1}
  spec.drain.loadBalancerDelay: {type: string, default: 0s, maxLength: 32, rules: 1}
  spec.drain.loadBalancerGrace: {type: string, default: 30s, maxLength: 32, rules: 1}
  spec.drain.handover:
    type: string
    default: auto
    enum: [auto, never]
  spec.drain.volumeTimeout: {type: string, default: 5m, maxLength: 32, rules: 1}
  spec.drain.localVolumes:
    type: string
    default: block
    enum: [block, discard]
  spec.drain.unownedPods:
    type: string
    default: block
    enum: [block, evict]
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
  status.spares: {type: array}
  status.spares[]: {type: string}
  status.ring: {type: object}
  status.ring.reason: {type: string}
  status.ring.message: {type: string}
  status.ring.image: {type: string}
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
ledger format 2:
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
  ledger.attempt.halt.kind:
    type: enum
    default: Failed
    enum: [Failed, Aborted, BornStale, DataDiscarded]
  ledger.attempt.halt.cause: {type: struct, required: true}
  ledger.attempt.halt.cause.reason: {type: str, required: true}
  ledger.attempt.halt.cause.message: {type: str, required: true}
  ledger.attempt.halt.sickSince: {type: datetime}
  ledger.attempt.halt.forSpares: {type: bool, default: false}
  ledger.attempt.crossesMinor: {type: bool, default: false}
  ledger.attempt.modelDoubted: {type: bool, default: false}
  ledger.attempt.goesBack: {type: bool, default: false}
  ledger.attempt.healthySince: {type: datetime}
  ledger.attempt.wereQuiet: {type: vartuple}
  ledger.attempt.wereQuiet[]: {type: str}
  ledger.attempt.excused: {type: vartuple}
  ledger.attempt.excused[]: {type: str}
  ledger.attempt.firingSince: {type: dict}
  ledger.attempt.unansweredSince: {type: datetime}
  ledger.attempt.replacedAt: {type: datetime}
  ledger.startedAt: {type: datetime}
  ledger.replacements: {type: vartuple}
  ledger.replacements[]: {type: struct}
  ledger.replacements[].old: {type: union, tag: is}
  ledger.replacements[].old.Chosen: {type: struct}
  ledger.replacements[].old.Chosen.uid: {type: str, required: true}
  ledger.replacements[].old.Chosen.name: {type: str, required: true}
  ledger.replacements[].old.Chosen.providerId: {type: str, required: true}
  ledger.replacements[].old.Chosen.since: {type: datetime, required: true}
  ledger.replacements[].old.Chosen.boot: {type: str, default: ''}
  ledger.replacements[].old.Chosen.why:
    type: enum
    required: true
    enum: [Stale, Surplus, Failed]
  ledger.replacements[].old.Chosen.zone: {type: str, default: ''}
  ledger.replacements[].old.Chosen.stuck: {type: struct}
  ledger.replacements[].old.Chosen.stuck.at: {type: datetime, required: true}
  ledger.replacements[].old.Chosen.stuck.waitedFor:
    type: enum
    required: true
    enum: [Pods, Cloud, Successors, Scheduler, Room, VisibleBlocker, HiddenBlocker]
  ledger.replacements[].old.Chosen.stuck.cause: {type: struct, required: true}
  ledger.replacements[].old.Chosen.stuck.cause.reason: {type: str, required: true}
  ledger.replacements[].old.Chosen.stuck.cause.message: {type: str, required: true}
  ledger.replacements[].old.Chosen.stuck.times: {type: int, default: 1}
  ledger.replacements[].old.Chosen.stuck.seconds: {type: float}
  ledger.replacements[].old.Chosen.stuck.heldBy: {type: str, default: ''}
  ledger.replacements[].old.Chosen.stuck.lackedRoom: {type: bool, default: false}
  ledger.replacements[].old.Draining: {type: struct}
  ledger.replacements[].old.Draining.uid: {type: str, required: true}
  ledger.replacements[].old.Draining.name: {type: str, required: true}
  ledger.replacements[].old.Draining.providerId: {type: str, required: true}
  ledger.replacements[].old.Draining.since: {type: datetime, required: true}
  ledger.replacements[].old.Draining.boot: {type: str, default: ''}
  ledger.replacements[].old.Draining.why:
    type: enum
    required: true
    enum: [Stale, Surplus, Failed]
  ledger.replacements[].old.Draining.zone: {type: str, default: ''}
  ledger.replacements[].old.Draining.stuck: {type: struct}
  ledger.replacements[].old.Draining.stuck.at: {type: datetime, required: true}
  ledger.replacements[].old.Draining.stuck.waitedFor:
    type: enum
    required: true
    enum: [Pods, Cloud, Successors, Scheduler, Room, VisibleBlocker, HiddenBlocker]
  ledger.replacements[].old.Draining.stuck.cause: {type: struct, required: true}
  ledger.replacements[].old.Draining.stuck.cause.reason: {type: str, required: true}
  ledger.replacements[].old.Draining.stuck.cause.message: {type: str, required: true}
  ledger.replacements[].old.Draining.stuck.times: {type: int, default: 1}
  ledger.replacements[].old.Draining.stuck.seconds: {type: float}
  ledger.replacements[].old.Draining.stuck.heldBy: {type: str, default: ''}
  ledger.replacements[].old.Draining.stuck.lackedRoom: {type: bool, default: false}
  ledger.replacements[].old.Draining.silent: {type: bool, default: false}
  ledger.replacements[].old.Draining.cordonSeen: {type: datetime}
  ledger.replacements[].old.Drained: {type: struct}
  ledger.replacements[].old.Drained.uid: {type: str, required: true}
  ledger.replacements[].old.Drained.name: {type: str, required: true}
  ledger.replacements[].old.Drained.providerId: {type: str, required: true}
  ledger.replacements[].old.Drained.since: {type: datetime, required: true}
  ledger.replacements[].old.Drained.boot: {type: str, default: ''}
  ledger.replacements[].old.Drained.why:
    type: enum
    required: true
    enum: [Stale, Surplus, Failed]
  ledger.replacements[].old.Drained.zone: {type: str, default: ''}
  ledger.replacements[].old.Drained.stuck: {type: struct}
  ledger.replacements[].old.Drained.stuck.at: {type: datetime, required: true}
  ledger.replacements[].old.Drained.stuck.waitedFor:
    type: enum
    required: true
    enum: [Pods, Cloud, Successors, Scheduler, Room, VisibleBlocker, HiddenBlocker]
  ledger.replacements[].old.Drained.stuck.cause: {type: struct, required: true}
  ledger.replacements[].old.Drained.stuck.cause.reason: {type: str, required: true}
  ledger.replacements[].old.Drained.stuck.cause.message: {type: str, required: true}
  ledger.replacements[].old.Drained.stuck.times: {type: int, default: 1}
  ledger.replacements[].old.Drained.stuck.seconds: {type: float}
  ledger.replacements[].old.Drained.stuck.heldBy: {type: str, default: ''}
  ledger.replacements[].old.Drained.stuck.lackedRoom: {type: bool, default: false}
  ledger.replacements[].old.Drained.silent: {type: bool, default: false}
  ledger.replacements[].old.Deleting: {type: struct}
  ledger.replacements[].old.Deleting.uid: {type: str, required: true}
  ledger.replacements[].old.Deleting.name: {type: str, required: true}
  ledger.replacements[].old.Deleting.providerId: {type: str, required: true}
  ledger.replacements[].old.Deleting.since: {type: datetime, required: true}
  ledger.replacements[].old.Deleting.boot: {type: str, default: ''}
  ledger.replacements[].old.Deleting.why:
    type: enum
    required: true
    enum: [Stale, Surplus, Failed]
  ledger.replacements[].old.Deleting.zone: {type: str, default: ''}
  ledger.replacements[].old.Deleting.stuck: {type: struct}
  ledger.replacements[].old.Deleting.stuck.at: {type: datetime, required: true}
  ledger.replacements[].old.Deleting.stuck.waitedFor:
    type: enum
    required: true
    enum: [Pods, Cloud, Successors, Scheduler, Room, VisibleBlocker, HiddenBlocker]
  ledger.replacements[].old.Deleting.stuck.cause: {type: struct, required: true}
  ledger.replacements[].old.Deleting.stuck.cause.reason: {type: str, required: true}
  ledger.replacements[].old.Deleting.stuck.cause.message: {type: str, required: true}
  ledger.replacements[].old.Deleting.stuck.times: {type: int, default: 1}
  ledger.replacements[].old.Deleting.stuck.seconds: {type: float}
  ledger.replacements[].old.Deleting.stuck.heldBy: {type: str, default: ''}
  ledger.replacements[].old.Deleting.stuck.lackedRoom: {type: bool, default: false}
  ledger.replacements[].old.Deleting.intent: {type: union, required: true, tag: is}
  ledger.replacements[].old.Deleting.intent.Recorded: {type: struct}
  ledger.replacements[].old.Deleting.intent.Recorded.at: {type: datetime, required: true}
  ledger.replacements[].old.Deleting.intent.Unanswered: {type: struct}
  ledger.replacements[].old.Deleting.intent.Unanswered.at: {type: datetime, required: true}
  ledger.replacements[].old.Deleting.intent.Accepted: {type: struct}
  ledger.replacements[].old.Deleting.intent.Accepted.at: {type: datetime, required: true}
  ledger.replacements[].old.Deleting.intent.Accepted.error: {type: str, default: ''}
  ledger.replacements[].old.Deleting.intent.Refused: {type: struct}
  ledger.replacements[].old.Deleting.intent.Refused.at: {type: datetime, required: true}
  ledger.replacements[].old.Deleting.intent.Refused.pause: {type: float, default: 0}
  ledger.replacements[].old.Deleting.intent.Seen: {type: struct}
  ledger.replacements[].old.Deleting.intent.Seen.at: {type: datetime, required: true}
  ledger.replacements[].old.Deleting.method: {type: union, tag: is}
  ledger.replacements[].old.Deleting.method.Discarding: {type: struct}
  ledger.replacements[].old.Deleting.method.Recreating: {type: struct}
  ledger.replacements[].old.Deleting.method.Recreating.request: {type: str, required: true}
  ledger.replacements[].old.Deleting.method.Recreating.image: {type: str, required: true}
  ledger.replacements[].old.Deleting.method.Recreating.incarnation: {type: str, default: ''}
  ledger.replacements[].old.Deleting.cordoned: {type: bool, default: false}
  ledger.replacements[].old.Deleting.undrained: {type: bool, default: false}
  ledger.replacements[].old.Gone: {type: struct}
  ledger.replacements[].old.Gone.name: {type: str, default: ''}
  ledger.replacements[].old.Gone.zone: {type: str, default: ''}
  ledger.replacements[].old.Released: {type: struct}
  ledger.replacements[].old.Released.uid: {type: str, required: true}
  ledger.replacements[].old.Released.name: {type: str, required: true}
  ledger.replacements[].old.Released.zone: {type: str, default: ''}
  ledger.replacements[].old.Released.stuck: {type: struct}
  ledger.replacements[].old.Released.stuck.at: {type: datetime, required: true}
  ledger.replacements[].old.Released.stuck.waitedFor:
    type: enum
    required: true
    enum: [Pods, Cloud, Successors, Scheduler, Room, VisibleBlocker, HiddenBlocker]
  ledger.replacements[].old.Released.stuck.cause: {type: struct, required: true}
  ledger.replacements[].old.Released.stuck.cause.reason: {type: str, required: true}
  ledger.replacements[].old.Released.stuck.cause.message: {type: str, required: true}
  ledger.replacements[].old.Released.stuck.times: {type: int, default: 1}
  ledger.replacements[].old.Released.stuck.seconds: {type: float}
  ledger.replacements[].old.Released.stuck.heldBy: {type: str, default: ''}
  ledger.replacements[].old.Released.stuck.lackedRoom: {type: bool, default: false}
  ledger.replacements[].new: {type: union, tag: is}
  ledger.replacements[].new.Joining: {type: struct}
  ledger.replacements[].new.Joining.uid: {type: str, required: true}
  ledger.replacements[].new.Joining.name: {type: str, required: true}
  ledger.replacements[].new.Joining.providerId: {type: str, required: true}
  ledger.replacements[].new.Joining.since: {type: datetime, required: true}
  ledger.replacements[].new.Joining.boot: {type: str, default: ''}
  ledger.replacements[].new.Joining.onTarget: {type: bool, default: true}
  ledger.replacements[].new.Joining.hadModel: {type: bool, default: false}
  ledger.replacements[].new.Usable: {type: struct}
  ledger.replacements[].new.Usable.uid: {type: str, required: true}
  ledger.replacements[].new.Usable.name: {type: str, required: true}
  ledger.replacements[].new.Usable.providerId: {type: str, required: true}
  ledger.replacements[].new.Usable.since: {type: datetime, required: true}
  ledger.replacements[].new.Usable.boot: {type: str, default: ''}
  ledger.replacements[].new.Usable.onTarget: {type: bool, default: true}
  ledger.replacements[].new.Usable.hadModel: {type: bool, default: false}
  ledger.replacements[].new.Failed: {type: struct}
  ledger.replacements[].new.Failed.uid: {type: str, required: true}
  ledger.replacements[].new.Failed.name: {type: str, required: true}
  ledger.replacements[].new.Failed.providerId: {type: str, required: true}
  ledger.replacements[].new.Failed.since: {type: datetime, required: true}
  ledger.replacements[].new.Failed.boot: {type: str, default: ''}
  ledger.replacements[].new.Failed.onTarget: {type: bool, default: true}
  ledger.replacements[].new.Failed.hadModel: {type: bool, default: false}
  ledger.replacements[].new.Withdrawn: {type: struct}
  ledger.replacements[].new.Withdrawn.joiningSince: {type: datetime}
  ledger.replacements[].new.Withdrawn.boot: {type: str, default: ''}
  ledger.replacements[].new.Placed: {type: struct}
  ledger.replacements[].proof: {type: union, tag: is}
  ledger.replacements[].proof.Measured: {type: struct}
  ledger.replacements[].proof.Measured.since: {type: datetime, required: true}
  ledger.replacements[].proof.Measured.workloads: {type: vartuple}
  ledger.replacements[].proof.Measured.workloads[]: {type: struct}
  ledger.replacements[].proof.Measured.workloads[].namespace: {type: str, required: true}
  ledger.replacements[].proof.Measured.workloads[].apiVersion: {type: str, default: apps/v1}
  ledger.replacements[].proof.Measured.workloads[].kind: {type: str, default: ReplicaSet}
  ledger.replacements[].proof.Measured.workloads[].name: {type: str, required: true}
  ledger.replacements[].proof.Measured.workloads[].ready: {type: int, required: true}
  ledger.replacements[].proof.Measured.workloads[].newest: {type: datetime, required: true}
  ledger.replacements[].proof.Measured.workloads[].revision: {type: str, default: ''}
  ledger.replacements[].proof.Measured.workloads[].owed: {type: int, default: 1}
  ledger.replacements[].proof.Measured.canary: {type: bool, default: false}
  ledger.replacements[].proof.Measured.newNode: {type: str}
  ledger.replacements[].proof.Measured.awaitsNode: {type: bool, default: false}
  ledger.replacements[].proof.Measured.extensions: {type: int, default: 0}
  ledger.replacements[].proof.Evicting: {type: struct}
  ledger.replacements[].proof.Evicting.since: {type: datetime, required: true}
  ledger.replacements[].proof.Evicting.workloads: {type: vartuple}
  ledger.replacements[].proof.Evicting.workloads[]: {type: struct}
  ledger.replacements[].proof.Evicting.workloads[].namespace: {type: str, required: true}
  ledger.replacements[].proof.Evicting.workloads[].apiVersion: {type: str, default: apps/v1}
  ledger.replacements[].proof.Evicting.workloads[].kind: {type: str, default: ReplicaSet}
  ledger.replacements[].proof.Evicting.workloads[].name: {type: str, required: true}
  ledger.replacements[].proof.Evicting.workloads[].ready: {type: int, required: true}
  ledger.replacements[].proof.Evicting.workloads[].newest: {type: datetime, required: true}
  ledger.replacements[].proof.Evicting.workloads[].revision: {type: str, default: ''}
  ledger.replacements[].proof.Evicting.workloads[].owed: {type: int, default: 1}
  ledger.replacements[].proof.Evicting.canary: {type: bool, default: false}
  ledger.replacements[].proof.Evicting.newNode: {type: str}
  ledger.replacements[].proof.Evicting.awaitsNode: {type: bool, default: false}
  ledger.replacements[].proof.Evicting.extensions: {type: int, default: 0}
  ledger.replacements[].proof.Recovering: {type: struct}
  ledger.replacements[].proof.Recovering.since: {type: datetime, required: true}
  ledger.replacements[].proof.Recovering.workloads: {type: vartuple}
  ledger.replacements[].proof.Recovering.workloads[]: {type: struct}
  ledger.replacements[].proof.Recovering.workloads[].namespace: {type: str, required: true}
  ledger.replacements[].proof.Recovering.workloads[].apiVersion: {type: str, default: apps/v1}
  ledger.replacements[].proof.Recovering.workloads[].kind: {type: str, default: ReplicaSet}
  ledger.replacements[].proof.Recovering.workloads[].name: {type: str, required: true}
  ledger.replacements[].proof.Recovering.workloads[].ready: {type: int, required: true}
  ledger.replacements[].proof.Recovering.workloads[].newest: {type: datetime, required: true}
  ledger.replacements[].proof.Recovering.workloads[].revision: {type: str, default: ''}
  ledger.replacements[].proof.Recovering.workloads[].owed: {type: int, default: 1}
  ledger.replacements[].proof.Recovering.canary: {type: bool, default: false}
  ledger.replacements[].proof.Recovering.newNode: {type: str}
  ledger.replacements[].proof.Recovering.awaitsNode: {type: bool, default: false}
  ledger.replacements[].proof.Recovering.extensions: {type: int, default: 0}
  ledger.replacements[].proof.Recovering.relapsed: {type: bool, default: false}
  ledger.replacements[].proof.Soaking: {type: struct}
  ledger.replacements[].proof.Soaking.since: {type: datetime, required: true}
  ledger.replacements[].proof.Soaking.workloads: {type: vartuple}
  ledger.replacements[].proof.Soaking.workloads[]: {type: struct}
  ledger.replacements[].proof.Soaking.workloads[].namespace: {type: str, required: true}
  ledger.replacements[].proof.Soaking.workloads[].apiVersion: {type: str, default: apps/v1}
  ledger.replacements[].proof.Soaking.workloads[].kind: {type: str, default: ReplicaSet}
  ledger.replacements[].proof.Soaking.workloads[].name: {type: str, required: true}
  ledger.replacements[].proof.Soaking.workloads[].ready: {type: int, required: true}
  ledger.replacements[].proof.Soaking.workloads[].newest: {type: datetime, required: true}
  ledger.replacements[].proof.Soaking.workloads[].revision: {type: str, default: ''}
  ledger.replacements[].proof.Soaking.workloads[].owed: {type: int, default: 1}
  ledger.replacements[].proof.Soaking.canary: {type: bool, default: false}
  ledger.replacements[].proof.Soaking.newNode: {type: str}
  ledger.replacements[].proof.Soaking.awaitsNode: {type: bool, default: false}
  ledger.replacements[].proof.Soaking.extensions: {type: int, default: 0}
  ledger.replacements[].proof.Soaking.healthySince: {type: datetime, required: true}
  ledger.replacements[].proof.Soaking.relapsed: {type: bool, default: false}
  ledger.surge: {type: struct}
  ledger.surge.count: {type: int, required: true}
  ledger.surge.intent: {type: union, required: true, tag: is}
  ledger.surge.intent.Unanswered: {type: struct}
  ledger.surge.intent.Unanswered.at: {type: datetime, required: true}
  ledger.surge.intent.Accepted: {type: struct}
  ledger.surge.intent.Accepted.at: {type: datetime, required: true}
  ledger.surge.intent.Accepted.error: {type: str, default: ''}
  ledger.surge.intent.Refused: {type: struct}
  ledger.surge.intent.Refused.at: {type: datetime, required: true}
  ledger.surge.intent.Refused.pause: {type: float, default: 0}
  ledger.surge.version: {type: str, required: true}
  ledger.surge.batch: {type: struct}
  ledger.surge.batch.request: {type: str, required: true}
  ledger.surge.batch.names: {type: vartuple, required: true}
  ledger.surge.batch.names[]: {type: str}
  ledger.surge.earlier: {type: struct}
  ledger.surge.earlier.count: {type: int, required: true}
  ledger.surge.earlier.until: {type: datetime, required: true}
  ledger.surge.known: {type: str, required: true}
  ledger.surge.boots: {type: str, default: ''}
  ledger.surge.capacityBefore: {type: int, default: 0}
  ledger.surge.onTarget: {type: bool, default: true}
  ledger.rollback: {type: struct}
  ledger.rollback.bad: {type: str, required: true}
  ledger.rollback.good: {type: str, required: true}
  ledger.rollback.cause: {type: struct, required: true}
  ledger.rollback.cause.reason: {type: str, required: true}
  ledger.rollback.cause.message: {type: str, required: true}
  ledger.rollback.intent: {type: union, required: true, tag: is}
  ledger.rollback.intent.Recorded: {type: struct}
  ledger.rollback.intent.Recorded.at: {type: datetime, required: true}
  ledger.rollback.intent.Unanswered: {type: struct}
  ledger.rollback.intent.Unanswered.at: {type: datetime, required: true}
  ledger.rollback.intent.Accepted: {type: struct}
  ledger.rollback.intent.Accepted.at: {type: datetime, required: true}
  ledger.rollback.intent.Accepted.error: {type: str, default: ''}
  ledger.rollback.intent.Refused: {type: struct}
  ledger.rollback.intent.Refused.at: {type: datetime, required: true}
  ledger.rollback.intent.Refused.pause: {type: float, default: 0}
  ledger.rollback.intent.Seen: {type: struct}
  ledger.rollback.intent.Seen.at: {type: datetime, required: true}
  ledger.rollback.refused: {type: struct}
  ledger.rollback.refused.reason: {type: str, required: true}
  ledger.rollback.refused.message: {type: str, required: true}
  ledger.rejected: {type: vartuple}
  ledger.rejected[]: {type: str}
  ledger.retry: {type: str, default: ''}
  ledger.unmet: {type: vartuple}
  ledger.unmet[]: {type: struct}
  ledger.unmet[].namespace: {type: str, required: true}
  ledger.unmet[].apiVersion: {type: str, default: apps/v1}
  ledger.unmet[].kind: {type: str, default: ReplicaSet}
  ledger.unmet[].name: {type: str, required: true}
  ledger.unmet[].ready: {type: int, required: true}
  ledger.unmet[].newest: {type: datetime, required: true}
  ledger.unmet[].revision: {type: str, default: ''}
  ledger.unmet[].owed: {type: int, default: 1}
  ledger.excused: {type: vartuple}
  ledger.excused[]: {type: struct}
  ledger.excused[].namespace: {type: str, required: true}
  ledger.excused[].apiVersion: {type: str, default: apps/v1}
  ledger.excused[].kind: {type: str, default: ReplicaSet}
  ledger.excused[].name: {type: str, required: true}
  ledger.excused[].ready: {type: int, required: true}
  ledger.excused[].newest: {type: datetime, required: true}
  ledger.excused[].revision: {type: str, default: ''}
  ledger.excused[].owed: {type: int, default: 1}
  ledger.displaced: {type: vartuple}
  ledger.displaced[]: {type: struct}
  ledger.displaced[].namespace: {type: str, required: true}
  ledger.displaced[].apiVersion: {type: str, default: apps/v1}
  ledger.displaced[].kind: {type: str, default: ReplicaSet}
  ledger.displaced[].name: {type: str, required: true}
  ledger.displaced[].ready: {type: int, required: true}
  ledger.displaced[].newest: {type: datetime, required: true}
  ledger.displaced[].revision: {type: str, default: ''}
  ledger.displaced[].owed: {type: int, default: 1}
  ledger.hadRoom: {type: dict}
  ledger.lastProven: {type: str}
  ledger.onlyWaits: {type: bool, default: false}
  ledger.hookRuns: {type: vartuple}
  ledger.hookRuns[]: {type: struct}
  ledger.hookRuns[].vm: {type: str, required: true}
  ledger.hookRuns[].node: {type: str, required: true}
  ledger.hookRuns[].at:
    type: enum
    required: true
    enum: [afterJoin, beforeDrain, afterDrain]
  ledger.hookRuns[].cronJob: {type: str, required: true}
  ledger.hookRuns[].job: {type: str, required: true}
  ledger.hookRuns[].state:
    type: enum
    required: true
    enum: [Recorded, Running, Succeeded, Failed]
  ledger.hookRuns[].since: {type: datetime, required: true}
  ledger.hookRuns[].trouble: {type: str, default: ''}
  ledger.earlierImages: {type: vartuple}
  ledger.earlierImages[]: {type: str}
  ledger.givenUp: {type: vartuple}
  ledger.givenUp[]: {type: str}
  ledger.followed: {type: str}
  ledger.taking: {type: struct}
  ledger.taking.image: {type: str, required: true}
  ledger.taking.intent: {type: union, required: true, tag: is}
  ledger.taking.intent.Recorded: {type: struct}
  ledger.taking.intent.Recorded.at: {type: datetime, required: true}
  ledger.taking.intent.Unanswered: {type: struct}
  ledger.taking.intent.Unanswered.at: {type: datetime, required: true}
  ledger.taking.intent.Accepted: {type: struct}
  ledger.taking.intent.Accepted.at: {type: datetime, required: true}
  ledger.taking.intent.Accepted.error: {type: str, default: ''}
  ledger.taking.intent.Refused: {type: struct}
  ledger.taking.intent.Refused.at: {type: datetime, required: true}
  ledger.taking.intent.Refused.pause: {type: float, default: 0}
  ledger.taking.intent.Seen: {type: struct}
  ledger.taking.intent.Seen.at: {type: datetime, required: true}
  ledger.taking.refused: {type: struct}
  ledger.taking.refused.reason: {type: str, required: true}
  ledger.taking.refused.message: {type: str, required: true}
  ledger.usualTaints: {type: vartuple}
  ledger.usualTaints[]: {type: str}
  ledger.zoneEmptied: {type: bool, default: false}
  ledger.arrivingSince: {type: datetime}
  ledger.disagreesSince: {type: datetime}
  ledger.takenOver: {type: vartuple}
  ledger.takenOver[]: {type: str}
  ledger.leftovers: {type: vartuple}
  ledger.leftovers[]: {type: struct}
  ledger.leftovers[].boot: {type: str, required: true}
  ledger.leftovers[].since: {type: datetime, required: true}
  ledger.leftovers[].readyChanged: {type: datetime, required: true}
  ledger.directories: {type: dict}
  ledger.vacancies: {type: struct}
  ledger.vacancies.count: {type: int, default: 0}
  ledger.vacancies.known: {type: str, default: ''}
  ledger.vacancies.versions: {type: vartuple}
  ledger.vacancies.versions[]: {type: str}
  ledger.vacancies.counted: {type: vartuple}
  ledger.vacancies.counted[]: {type: str}
  ledger.surgeOperation: {type: str}
  ledger.deleteOperation: {type: str}
  ledger.quickestDelete: {type: float}
  ledger.surgeBackoff: {type: struct}
  ledger.surgeBackoff.cause: {type: struct, required: true}
  ledger.surgeBackoff.cause.reason: {type: str, required: true}
  ledger.surgeBackoff.cause.message: {type: str, required: true}
  ledger.surgeBackoff.until: {type: datetime, required: true}
  ledger.surgeBackoff.blocksFrom: {type: datetime, required: true}
  ledger.surgeBackoff.forQuota: {type: bool, default: false}
  ledger.surgeBackoff.rivals: {type: int, default: 0}
  ledger.surgeBackoff.forEtcd: {type: bool, default: false}
  ledger.writeBackoff: {type: struct}
  ledger.writeBackoff.cause: {type: struct, required: true}
  ledger.writeBackoff.cause.reason: {type: str, required: true}
  ledger.writeBackoff.cause.message: {type: str, required: true}
  ledger.writeBackoff.until: {type: datetime, required: true}
  ledger.writeBackoff.blocksFrom: {type: datetime, required: true}
  ledger.writeBackoff.forQuota: {type: bool, default: false}
  ledger.writeBackoff.rivals: {type: int, default: 0}
  ledger.writeBackoff.forEtcd: {type: bool, default: false}
  ledger.surgeAfter: {type: datetime}
  ledger.readAfter: {type: datetime}
  ledger.throttled: {type: int, default: 0}
  ledger.hasTurn: {type: bool, default: false}
  ledger.members: {type: vartuple}
  ledger.members[]: {type: str}
  ledger.joined: {type: vartuple}
  ledger.joined[]: {type: str}
  ledger.outgoing: {type: vartuple}
  ledger.outgoing[]: {type: str}
  ledger.condemned: {type: vartuple}
  ledger.condemned[]: {type: str}
  ledger.departed: {type: vartuple}
  ledger.departed[]: {type: str}
  ledger.upgradedTo: {type: str}
  ledger.kubeadmHad: {type: str}
