# The libraries that the bundled images share. BASE_IMAGE is the setting DIVA_BASE_IMAGE.
# A build may have no network, so `diva serve` installs them outside and puts them into the context.
ARG BASE_IMAGE=python:3.12-slim
FROM ${BASE_IMAGE}
USER root
COPY packages /opt/diva/packages
ENV PATH=/opt/diva/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
# Each run starts afresh, so whatever is not cached now is computed again in every one: bytecode and the font list.
RUN python3 -m venv --without-pip /opt/diva \
 && mkdir /opt/diva/src \
 && printf '/opt/diva/src\n/opt/diva/packages\n' > "$(echo /opt/diva/lib/python3.*/site-packages)/diva.pth" \
 && python3 -m compileall -qq -j0 -x '/(tests?|f2py|fontTools)/' /opt/diva/packages \
      "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" \
 && /opt/diva/bin/python3 -c "import cv2, lxml.etree, matplotlib.font_manager, PIL.Image, pycocotools.mask, pyvips, rapidfuzz, regex, shapely"
