apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  name: entities
  annotations:
    # A plain Deployment. KServe 0.16 and later take this name too, and call it Standard.
    serving.kserve.io/deploymentMode: RawDeployment
spec:
  predictor:
    minReplicas: 2
    maxReplicas: 8
    scaleMetric: cpu
    scaleTarget: 70
    labels:
      # MLflow's network policy admits pods with this label.
      spansweep/client: "true"
      sidecar.istio.io/inject: "false"
    annotations:
      prometheus.io/scrape: "true"
      prometheus.io/port: "8080"
      prometheus.io/path: /metrics
    serviceAccountName: spansweep
    # The pause below, and then the 60 seconds that a request may take.
    terminationGracePeriodSeconds: 75
    securityContext:
      runAsNonRoot: true
      runAsUser: 1000
      runAsGroup: 1000
      seccompProfile: {type: RuntimeDefault}
    containers:
      - name: kserve-container
        image: spansweep-serve
        # A worker for each core that is requested below.
        args: ["models:/entities-compact@champion", --workers=2, --threads=1]
        env:
          - {name: PROTOCOL, value: v2}
          - name: MLFLOW_TRACKING_URI
            valueFrom:
              configMapKeyRef: {name: spansweep, key: MLFLOW_TRACKING_URI}
        envFrom:
          # An MLflow account that can only read.
          - secretRef: {name: spansweep-serving}
        ports:
          - {containerPort: 8080, protocol: TCP}
        # The port opens once the model has been downloaded and loaded.
        startupProbe:
          httpGet: {path: /v2/health/ready, port: 8080}
          periodSeconds: 2
          failureThreshold: 150
        readinessProbe:
          httpGet: {path: /v2/health/ready, port: 8080}
          periodSeconds: 5
          timeoutSeconds: 5
        livenessProbe:
          httpGet: {path: /v2/health/live, port: 8080}
          timeoutSeconds: 10
          failureThreshold: 6
        lifecycle:
          # Requests keep arriving until every node has heard that the pod is ending.
          preStop:
            exec: {command: [sleep, "10"]}
        # While the champion changes, the old workers and the new are in memory together.
        resources:
          requests: {cpu: "2", memory: 2Gi}
          # Without a limit on CPUs, KServe would set one that is below the request.
          limits: {cpu: "3", memory: 2Gi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
          - {name: downloads, mountPath: /tmp}
    volumes:
      - {name: downloads, emptyDir: {}}
