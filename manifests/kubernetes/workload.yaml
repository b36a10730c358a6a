apiVersion: apps/v1
kind: Deployment
metadata:
  name: countersign
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: countersign}
  template:
    metadata:
      labels: {app.kubernetes.io/name: countersign}
    spec:
      terminationGracePeriodSeconds: 65 # preStop, the longest executor's timeout, and 30s more
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: countersign}
      containers:
        - name: countersign
          image: countersign
          workingDir: /etc/countersign/settings
          args: [serve, --log-format, json]
          env:
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: {name: countersign, key: database-url}
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9090}
          startupProbe: # migrations run first
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe: # the console and the API must stay reachable while the chat platform is down
            httpGet: {path: "/readyz?exclude=chat", port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop: # until the Service has stopped sending requests; needs Kubernetes 1.30
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: # never with subPath, which would hide updates
            - {name: settings, mountPath: /etc/countersign/settings, readOnly: true}
            - {name: policy, mountPath: /etc/countersign/policy, readOnly: true}
            - {name: secrets, mountPath: /etc/countersign/secrets, readOnly: true}
      volumes:
        - name: settings
          configMap: {name: countersign-settings}
        - name: policy
          configMap: {name: countersign-policy}
        - name: secrets
          secret: {secretName: countersign, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata:
  name: countersign
spec:
  selector: {app.kubernetes.io/name: countersign}
  ports: # scrape the metrics from the pods: a Service would hide one that is not ready
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: countersign
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: countersign}
