# A patch: what all seven Deployments have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-role
spec:
  template:
    spec:
      automountServiceAccountToken: false
      # Otherwise a Service named `newsvec` would set NEWSVEC_PORT to tcp://ADDRESS:PORT.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30 # a worker gives up on unreachable servers after 20
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints: # a standby is of little use on its active copy's node
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: newsvec
          matchLabelKeys: [app.kubernetes.io/component]
      containers:
        - name: newsvec
          image: newsvec:0.1.0
          envFrom:
            - configMapRef:
                name: newsvec
            - secretRef:
                name: newsvec
          ports:
            - name: http
              containerPort: 8000
          # /healthz follows the work loop. A standby is healthy, and so is a worker that waits for
          # Kafka or Redis, since a restart would not help it.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir: {}
