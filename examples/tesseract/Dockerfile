ARG BASE_IMAGE=debian:bookworm-slim
FROM $BASE_IMAGE

# A run has no network, so each language must be in the image.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tesseract-ocr tesseract-ocr-deu tesseract-ocr-fra tesseract-ocr-lat \
    && rm -rf /var/lib/apt/lists/*

# A run has one CPU, on which Tesseract's threads only get in each other's way.
ENV OMP_THREAD_LIMIT=1
