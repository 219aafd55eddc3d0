# Two trainers that find each other through Ballast. Give their job a token of its own, then apply this file:
#
#   kubectl port-forward service/ballast 8080 &
#   operator=$(kubectl get secret ballast-tokens -o jsonpath='{.data.operator-token}' | base64 -d)
#   token=$(curl -s --oauth2-bearer "$operator" -X POST localhost:8080/api/v1/jobs/trainers/tokens | jq -r .token)
#   kubectl create secret generic trainers-ballast --from-literal=token="$token"
apiVersion: batch/v1
kind: Job
metadata:
  name: trainers
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  template:
    spec:
      restartPolicy: OnFailure
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: trainer
          # Yours, with PyTorch and ballast_client.
          image: trainer
          command: [ballast-run]
          args:
            - --job=trainers
            - --workers=2
            # A pod that is replaced returns under this name, and so keeps its rank.
            - --name=trainer-$(JOB_COMPLETION_INDEX)
            - --restart
            - --
            - python
            - -c
            - |
              import torch
              import torch.distributed as dist

              dist.init_process_group("gloo")
              total = torch.ones(1)
              dist.all_reduce(total)
              print(f"rank {dist.get_rank()} counted {total.item():.0f} trainers")
              dist.destroy_process_group()
          env:
            - name: BALLAST_URL
              value: http://ballast:8080
            - name: BALLAST_TOKEN
              valueFrom:
                secretKeyRef: {name: trainers-ballast, key: token}
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
