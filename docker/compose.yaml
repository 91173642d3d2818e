# The platform on PostgreSQL and S3. docs/deployment.md says how to use it, and how to add other machines.
name: diva

x-platform: &platform
  image: diva-platform
  # It is built here; an image of that name in a registry would be a stranger's.
  pull_policy: never
  build: {context: .., dockerfile: docker/server/Dockerfile}
  restart: unless-stopped
  init: true
  logging: {driver: local}
  # Any other DIVA_* setting goes into this file.
  env_file: [{path: "${DIVA_ENV_FILE:-/etc/diva.env}", required: false}]
  environment:
    DIVA_HOME: &home ${DIVA_DATA:-/var/lib/diva}
    DIVA_DATABASE_URL: postgresql://diva:${POSTGRES_PASSWORD:?choose one of letters and digits}@${DIVA_POSTGRES_HOST:-postgres}/diva
    DIVA_BLOB_URL: s3://diva?endpoint=http://${DIVA_S3_HOST:-s3}:8333
    AWS_ACCESS_KEY_ID: diva
    AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?choose one of letters and digits}
  volumes:
    # Runs are containers of the host's engine, beside these. Whoever holds its socket is root on the host.
    - {type: bind, source: "${DOCKER_SOCKET:-/var/run/docker.sock}", target: /var/run/docker.sock}
    # The engine reads the paths of a run's mounts as the host's, so the home has the same path inside as outside.
    - {type: bind, source: *home, target: *home}
    # A run's peak memory is read here.
    - /sys/fs/cgroup:/sys/fs/cgroup:ro

services:
  web:
    <<: *platform
    command: [serve, --no-worker, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      postgres: {condition: service_healthy}
      s3: {condition: service_healthy}
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/api/health')"]
      # The first start builds the bundled images.
      start_period: 20m

  # One for each machine: it shares out all of the machine's CPUs and memory.
  worker:
    <<: *platform
    command: [worker]
    # To find a run's cgroup, it must see the host's processes.
    pid: host
    cgroup: host
    # The runs under way may finish; after that, another worker starts them again.
    stop_grace_period: 15m
    depends_on:
      postgres: {condition: service_healthy}
      s3: {condition: service_healthy}

  postgres:
    image: postgres:17
    restart: unless-stopped
    logging: {driver: local}
    command: [postgres, -c, max_connections=300]
    environment: {POSTGRES_USER: diva, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD}"}
    ports: ["${DIVA_PRIVATE_ADDRESS:-127.0.0.1}:5432:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1, -U, diva], interval: 5s, retries: 24}

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    logging: {driver: local}
    # Only the S3 port asks for a key, so all else listens on the container's loopback.
    command:
      [server, -dir=/data, -ip=127.0.0.1, -ip.bind=127.0.0.1, -master.peers=none, -volume.max=0,
       -master.volumeSizeLimitMB=1024, -s3, -s3.ip.bind=0.0.0.0, -s3.port.iceberg=0]
    environment: {AWS_ACCESS_KEY_ID: diva, AWS_SECRET_ACCESS_KEY: "${S3_SECRET}"}
    ports: ["${DIVA_PRIVATE_ADDRESS:-127.0.0.1}:8333:8333"]
    volumes: ["s3:/data"]
    # This also makes the bucket, if there is none.
    healthcheck:
      test:
        - CMD-SHELL
        - >-
          wget -q -O /dev/null http://127.0.0.1:8333/healthz &&
          { wget -q -O /dev/null http://127.0.0.1:8888/buckets/diva/ ||
          { echo s3.bucket.create -name diva | weed shell -master=127.0.0.1:9333; false; }; }
      interval: 5s
      timeout: 30s
      retries: 24

volumes:
  postgres:
  s3:
