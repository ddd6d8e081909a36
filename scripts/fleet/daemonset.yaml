# `nmtrace system` on every node. Set the image; docs/fleet.md has the steps.
apiVersion: v1
kind: Namespace
metadata:
  name: nmtrace
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nmtrace
  namespace: nmtrace
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: nmtrace
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nmtrace
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
      tolerations:
        - operator: Exists
      containers:
        - name: nmtrace
          image: IMAGE
          # Level pages puts no probe into any process. The last report is too long for a log.
          args: [system, --level=pages, "--listen=0.0.0.0:9465", --report-file=/dev/null]
          # Snapshots of OOM kills go here.
          workingDir: /var/lib/nmtrace
          ports:
            - name: http
              containerPort: 9465
          # The first page costs the tracer nothing, and is served once the hooks are in.
          readinessProbe:
            httpGet:
              path: /
              port: http
          resources:
            requests:
              cpu: 50m
              memory: 256Mi
            limits:
              memory: 1Gi
          securityContext:
            # Capabilities alone would leave it in a cgroup namespace, which hides the other pods.
            privileged: true
            readOnlyRootFilesystem: true
          volumeMounts:
            - name: cgroups
              mountPath: /sys/fs/cgroup
              readOnly: true
            - name: control
              mountPath: /run
            - name: snapshots
              mountPath: /var/lib/nmtrace
      volumes:
        # Under cgroup v1 a runtime mounts only the container's own groups.
        - name: cgroups
          hostPath:
            path: /sys/fs/cgroup
            type: Directory
        - name: control
          emptyDir: {}
        - name: snapshots
          emptyDir: {}
---
# The port has no authentication, and shows the command lines and stacks of the whole node.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nmtrace
  namespace: nmtrace
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: nmtrace
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: http
