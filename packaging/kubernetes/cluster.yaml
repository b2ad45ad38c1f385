# Three nodes on a PostgreSQL that you have:
#   kubectl create secret generic delayq --from-literal=token=$(openssl rand -hex 24) \
#       --from-literal=postgres='host=db.example.org dbname=delayq user=delayq password=...'
#   kubectl apply -f packaging/kubernetes/cluster.yaml
apiVersion: v1
kind: Service
metadata:
  name: delayq
spec:
  selector: {app.kubernetes.io/name: delayq}
  ports:
    - {name: protocol, port: 7733}
    - {name: http, port: 7734}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: delayq
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: delayq}
  template:
    metadata:
      labels: {app.kubernetes.io/name: delayq}
    spec:
      # The sleep before the stop, DELAYQD_STOP_GRACE, and time to hand the shards over.
      terminationGracePeriodSeconds: 35
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: delayq}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 7733
        runAsGroup: 7733
        fsGroup: 7733
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: delayqd
          image: delayq # Name the one that you have pushed.
          imagePullPolicy: IfNotPresent
          env:
            - name: DELAYQD_TOKEN
              valueFrom:
                secretKeyRef: {name: delayq, key: token}
            - name: DELAYQD_POSTGRES
              valueFrom:
                secretKeyRef: {name: delayq, key: postgres}
            - {name: DELAYQD_CLUSTER_LISTEN, value: "0.0.0.0:7735"}
            - name: NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: DELAYQD_HTTP_HOST
              value: delayq,delayq.$(NAMESPACE),delayq.$(NAMESPACE).svc,delayq.$(NAMESPACE).svc.cluster.local
            - {name: DELAYQD_STOP_GRACE, value: 20s}
            - {name: DELAYQD_LOG_FORMAT, value: json}
          ports:
            - {name: protocol, containerPort: 7733}
            - {name: http, containerPort: 7734}
            - {name: nodes, containerPort: 7735}
          # It is answered during a replay of any length, so there is no startup probe.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          # So that the service sends no more connections by the time that the port closes.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /delayq-data}
      volumes:
        # Only a cache: the jobs are in the database.
        - {name: data, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: delayq
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: delayq}
