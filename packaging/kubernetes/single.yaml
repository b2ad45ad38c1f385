# One daemon on a volume:
#   kubectl create secret generic delayq --from-literal=token=$(openssl rand -hex 24)
#   kubectl apply -f packaging/kubernetes/single.yaml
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
kind: StatefulSet
metadata:
  name: delayq
spec:
  # A second one would have jobs of its own. For more, use cluster.yaml.
  replicas: 1
  serviceName: delayq
  selector:
    matchLabels: {app.kubernetes.io/name: delayq}
  template:
    metadata:
      labels: {app.kubernetes.io/name: delayq}
    spec:
      # DELAYQD_STOP_GRACE, and time for the last sync.
      terminationGracePeriodSeconds: 30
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
          # It is answered during a replay of any length, so there is no startup probe.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /delayq-data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: delayq
spec:
  # A drain stops the daemon until it has moved. With 0, a drain waits for you to delete the pod.
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: delayq}
