apiVersion: v1
kind: Service
metadata:
  name: billet-webhook
  namespace: billet-system
spec:
  selector:
    control-plane: controller-manager
  ports:
    - {port: 443, targetPort: webhook}
