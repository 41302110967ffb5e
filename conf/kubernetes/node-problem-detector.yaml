# Runs node-problem-detector with our plugin alone, on the nodes that have our feature file.
apiVersion: v1
kind: ServiceAccount
metadata: {name: ipu-problem-detector, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: ipu-problem-detector}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:node-problem-detector
subjects:
  - {kind: ServiceAccount, name: ipu-problem-detector, namespace: kube-system}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: ipu-problem-detector, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: ipu-problem-detector}
  template:
    metadata:
      labels: {app: ipu-problem-detector}
    spec:
      serviceAccountName: ipu-problem-detector
      nodeSelector: {feature.node.kubernetes.io/graphcore-ipu: "true"}
      # A node that has been tainted for its problem must still be able to report the end of it.
      tolerations:
        - operator: Exists
      containers:
        - name: detector
          image: registry.k8s.io/node-problem-detector/node-problem-detector:v0.8.19
          command:
            - /node-problem-detector
            - --config.custom-plugin-monitor=/usr/share/gc-ipu-network/kubernetes/node-problem-detector.json
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL], add: [SYS_CHROOT]}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 128Mi}
          volumeMounts:
            - {name: plugin, mountPath: /usr/share/gc-ipu-network/kubernetes, readOnly: true}
            - {name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}
      volumes:
        - {name: plugin, hostPath: {path: /usr/share/gc-ipu-network/kubernetes, type: Directory}}
        - {name: host, hostPath: {path: /, type: Directory}}
