# The libraries that the bundled images share. BASE_IMAGE is the setting DIVA_BASE_IMAGE.
# A build may have no network, so `diva serve` fetches the wheels and puts them into the context.
ARG BASE_IMAGE=python:3.12-slim

FROM ${BASE_IMAGE} AS installed
USER root
COPY . /context
RUN python3 -m venv /opt/diva \
 && /opt/diva/bin/pip install --quiet --no-index --no-deps --no-cache-dir /context/wheels/*.whl \
 && /opt/diva/bin/pip uninstall --quiet --yes pip setuptools \
 && site=$(echo /opt/diva/lib/python3.*/site-packages) \
 && cp -r /context/copied/. "$site" \
 && /opt/diva/bin/python3 -m compileall -q "$site/pyvips" \
 && mkdir /opt/diva/src && echo /opt/diva/src > "$site/diva.pth"

FROM ${BASE_IMAGE}
USER root
COPY --from=installed /opt/diva /opt/diva
ENV PATH=/opt/diva/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
# Each run starts afresh, so whatever is not cached now is computed again in every one: bytecode and the font list.
RUN python3 -c "import sysconfig, compileall; compileall.compile_dir(sysconfig.get_path('stdlib'), quiet=2)" \
 && python3 -c "import cv2, lxml.etree, matplotlib.font_manager, PIL.Image, pyvips, shapely"
