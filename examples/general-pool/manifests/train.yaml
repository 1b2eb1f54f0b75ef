apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: ml
spec:
  template:
    spec:
      restartPolicy: Never
      nodeSelector:
        pool: gpu
      containers:
        - {name: train, image: registry.example.com/train:1.0}
