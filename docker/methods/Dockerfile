# The bundled methods. BASE_IMAGE is the image that ../evaluators/Dockerfile makes.
ARG BASE_IMAGE
FROM ${BASE_IMAGE}
COPY diva_methods /opt/diva/src/diva_methods
RUN python3 -m compileall -q /opt/diva/src/diva_methods
