# The bundled evaluators. BASE_IMAGE is the image that ../libraries/Dockerfile makes.
ARG BASE_IMAGE
FROM ${BASE_IMAGE}
COPY diva_evaluators /opt/diva/src/diva_evaluators
RUN python3 -m compileall -q /opt/diva/src/diva_evaluators
