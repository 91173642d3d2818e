name: tesseract
image: tesseract:5
# Tesseract takes a stem, and adds .txt and .xml itself. So the command says `out`, and not `out.txt`.
command: tesseract in.png out -l {language} txt alto
inputs:
  image: {file: in.png, formats: [jpg]}
  language: {type: choice, choices: [eng, deu, fra, lat], default: eng}
outputs:
  text: out.txt
  alto: out.xml
limits: {cpus: 1, memory: 1g, timeout_seconds: 300}
publish: open-source
source: https://github.com/tesseract-ocr/tesseract
licence: Apache-2.0
description: Recognises printed text with Debian's Tesseract, as plain text and as ALTO.
