# Tickroom on Kubernetes 1.29 or later, with KubeRay 1.4 or later. Redis and the Ingress are yours to bring.
# docs/reference/hosting.md says what the Secret `tickroom` must hold.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: tickroom
  namespace: tickroom
  annotations:
    # Pods run `tickroom node` in place of `ray start`: it drains on SIGTERM, and starts no dashboard.
    ray.io/overwrite-container-cmd: "true"
spec:
  rayVersion: "2.61.0"
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    upscalingMode: Default
    idleTimeoutSeconds: 300
    securityContext: &confined
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
    env:
      - &auth-mode {name: RAY_AUTH_MODE, value: token}
      - &auth-token {name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: tickroom, key: RAY_AUTH_TOKEN}}}

  headGroupSpec:
    rayStartParams: {num-cpus: "0"}
    template:
      metadata:
        labels: {app.kubernetes.io/part-of: tickroom}
      spec:
        securityContext: &unprivileged
          runAsNonRoot: true
          runAsUser: 10001
          fsGroup: 10001
          seccompProfile: {type: RuntimeDefault}
        restartPolicy: Never # KubeRay then replaces the whole pod, autoscaler included, when the head exits
        shareProcessNamespace: true # the warden finds its node among the local processes
        containers:
          - name: head
            image: &image tickroom:0.2.0
            # The autoscaler looks for the head at port 6379, and for its logs in /tmp/ray.
            # It would not follow a Ray that was restarted beside it, hence --no-restart.
            command: [tickroom, node, --head, --no-restart, --port, "6379", --host, $(POD_IP), --name, head, --rooms, "0", --data, /tmp/ray]
            env: &ray-environment
              - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
              - &redis {name: TICKROOM_REDIS_URL, valueFrom: {secretKeyRef: {name: tickroom, key: TICKROOM_REDIS_URL}}}
              - &secret {name: TICKROOM_SECRET, valueFrom: {secretKeyRef: {name: tickroom, key: TICKROOM_SECRET}}}
              - *auth-mode
              - *auth-token
            ports:
              - {name: gcs-server, containerPort: 6379}
            # KubeRay's own probes ask the dashboard. `tickroom node` watches Ray by itself, so it lives while it runs.
            readinessProbe: {tcpSocket: {port: 6379}, periodSeconds: 5}
            livenessProbe: &running {exec: {command: ["true"]}, periodSeconds: 60, timeoutSeconds: 10}
            resources:
              requests: {cpu: 500m, memory: 1Gi}
              limits: {memory: 2Gi}
            securityContext: *confined
            volumeMounts: &head-folders
              - {name: tmp, mountPath: /tmp}
              - {name: ray-logs, mountPath: /tmp/ray}
        initContainers:
          # A warden reaches Ray through a node's local sockets, so it shares the head's pod and /tmp.
          # As a sidecar it is restarted, though the pod's own policy is Never.
          - name: warden
            restartPolicy: Always
            image: *image
            command: [tickroom, warden, --ray, "$(POD_IP):6379"]
            env: *ray-environment
            resources:
              requests: {cpu: 250m, memory: 512Mi}
              limits: {memory: 1Gi}
            securityContext: *confined
            volumeMounts: *head-folders
        volumes:
          - {name: tmp, emptyDir: {}}
          - {name: ray-logs, emptyDir: {}}

  workerGroupSpecs:
    - groupName: rooms
      replicas: 2
      minReplicas: 2
      maxReplicas: 20
      # What the autoscaler expects of a new pod. Keep `room` equal to --rooms below.
      rayStartParams:
        num-cpus: "2"
        resources: '"{\"room\": 24}"'
      template:
        metadata:
          labels: {app.kubernetes.io/part-of: tickroom}
        spec:
          securityContext: *unprivileged
          automountServiceAccountToken: false
          terminationGracePeriodSeconds: 120 # for its rooms to move, or to be saved
          containers:
            - name: node
              image: *image
              command: [tickroom, node, --ray, "tickroom-head-svc:6379", --host, $(POD_IP), --rooms, "24", --data, /tmp/ray]
              env: *ray-environment
              readinessProbe: {exec: {command: [sh, -c, "ls /tmp/tickroom-*/raylet"]}, periodSeconds: 5, timeoutSeconds: 5}
              livenessProbe: *running
              resources: # no limit on CPU: throttling makes ticks late
                requests: {cpu: "2", memory: 4Gi}
                limits: {memory: 4Gi}
              securityContext: *confined
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tickroom-gateway
  namespace: tickroom
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: tickroom-gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tickroom-gateway, app.kubernetes.io/part-of: tickroom}
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 40
      containers:
        - name: gateway
          image: tickroom:0.2.0
          command: [tickroom, serve, --host, 0.0.0.0, --port, "8000"]
          env:
            - {name: TICKROOM_PUBLIC_URL, value: "https://play.example.com"}
            - {name: TICKROOM_TRUSTED_PROXIES, value: 10.0.0.0/8} # narrow it to your ingress controller's pods
            - {name: TICKROOM_REDIS_URL, valueFrom: {secretKeyRef: {name: tickroom, key: TICKROOM_REDIS_URL}}}
            - {name: TICKROOM_SECRET, valueFrom: {secretKeyRef: {name: tickroom, key: TICKROOM_SECRET}}}
            - {name: TICKROOM_OPERATOR_TOKEN, valueFrom: {secretKeyRef: {name: tickroom, key: TICKROOM_OPERATOR_TOKEN}}}
          ports:
            - {name: http, containerPort: 8000}
          # Not /readyz: while Redis is away every gateway fails that, and an ingress would drop the paused players.
          readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5, timeoutSeconds: 3}
          livenessProbe: {httpGet: {path: /healthz, port: http}, initialDelaySeconds: 30, timeoutSeconds: 5}
          lifecycle:
            preStop: {exec: {command: [sleep, "5"]}} # until the ingress has stopped sending players here
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: tickroom-gateway
  namespace: tickroom
spec:
  selector: {app.kubernetes.io/name: tickroom-gateway}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tickroom-rooms
  namespace: tickroom
spec:
  minAvailable: 1
  selector:
    matchLabels: {ray.io/cluster: tickroom, ray.io/node-type: worker}
---
# Ray's and the rooms' ports are open to Tickroom's own pods, and to nobody else.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tickroom-ray
  namespace: tickroom
spec:
  podSelector:
    matchLabels: {ray.io/cluster: tickroom}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/part-of: tickroom}
