global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: fletch
    # fletch token create prometheus --role viewer > fletch.token
    authorization: {credentials_file: fletch.token}
    static_configs:
      - targets: ["localhost:8080"]
