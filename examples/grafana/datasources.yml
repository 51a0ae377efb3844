# For Grafana's provisioning/datasources folder. FLETCH_TOKEN is a variable of Grafana's environment.
apiVersion: 1
datasources:
  - name: fletch
    type: yesoreyeram-infinity-datasource
    url: http://localhost:8080
    jsonData:
      auth_method: bearerToken
      allowedHosts: ["http://localhost:8080"]
    secureJsonData:
      bearerToken: $FLETCH_TOKEN
  - name: Prometheus
    type: prometheus
    url: http://localhost:9090
