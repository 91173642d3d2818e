# The platform itself: `diva serve`, `diva worker` and the operator's commands. Build it from the repository's root.
ARG BASE_IMAGE=python:3.12-slim

FROM ${BASE_IMAGE} AS installed
COPY . /source
# As a constraint, the lock file sets the versions and brings in no development tools. Its pip is the quicker one.
RUN python3 -m venv /opt/platform \
 && /opt/platform/bin/pip install --quiet --no-cache-dir --constraint /source/requirements.lock pip \
 && /opt/platform/bin/pip install --quiet --no-cache-dir --constraint /source/requirements.lock "/source[postgres,s3,kubernetes]"

FROM ${BASE_IMAGE}
COPY --from=installed /opt/platform /opt/platform
ENV PATH=/opt/platform/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
ENTRYPOINT ["diva"]
