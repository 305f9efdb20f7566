# Put the settings in a file .env beside this one. Then, for either service:
#   docker compose --file packaging/compose.yaml up --build watch

x-stillframe: &stillframe
  build: ..
  image: stillframe
  restart: unless-stopped
  volumes: [models:/models, reports:/data]

services:
  # STILLFRAME_SOURCE=rtsp://user:password@camera/stream
  # WHEN=Is there a person?
  # `docker compose cp watch:/data/report.html .` fetches the report.
  watch:
    <<: *stillframe
    command: [watch, --json, --report, report.html, --when, "${WHEN:-Is there a person?}"]
    environment: [STILLFRAME_SOURCE]

  # VLLM_API_KEY=a long secret
  # To let other machines connect, set that key and take 127.0.0.1 out of the port.
  serve:
    <<: *stillframe
    command: [serve, --host, 0.0.0.0]
    environment: [VLLM_API_KEY]
    ports: ["127.0.0.1:8000:8000"]

volumes:
  models:
  reports:
